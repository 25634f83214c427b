package rig

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"
)

// Usage is the work that the servers have done so far, by their own count.
type Usage struct {
	Calls    float64 // requests from clients; a script is one, however much it does
	Commands float64 // Redis commands, with those that scripts ran
	CPU      float64 // seconds
}

// Usage sums the work of all servers. Of Redis commands, those in sends count as calls.
func (r *Rig) Usage(ctx context.Context, sends []string) (Usage, error) {
	if r.kind == Etcd {
		return etcdUsage(ctx, r.Addrs)
	}
	var u Usage
	err := eachMaster(r.Addrs, func(c *redis.Client) error {
		info, err := c.InfoMap(ctx, "all").Result()
		u.CPU += number(info["CPU"]["used_cpu_sys"]) + number(info["CPU"]["used_cpu_user"])
		u.Commands += number(info["Stats"]["total_commands_processed"])
		for command, stats := range info["Commandstats"] {
			if slices.Contains(sends, strings.TrimPrefix(command, "cmdstat_")) {
				calls, _, _ := strings.Cut(strings.TrimPrefix(stats, "calls="), ",")
				u.Calls += number(calls)
			}
		}
		return err
	})
	return u, err
}

// number is zero for a statistic that a server does not keep.
func number(s string) float64 {
	n, _ := strconv.ParseFloat(s, 64)
	return n
}
