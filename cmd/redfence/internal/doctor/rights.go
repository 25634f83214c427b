package doctor

import (
	"context"
	"crypto/rand"
	_ "embed" // for the script
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/cmd/redfence/internal/admin"
	"github.com/redfence/redfence/internal/wire"
)

//go:embed probe.lua
var probeSource string

// A use is what a command is needed for.
type use int

const (
	forLocks use = iota
	forRestarts
	forWakeUps
	forCatchUp
	forReaders
	forThrift // the script has a dearer way
)

// commands are all that the lock's script runs, each in a form that changes nothing.
var commands = []struct {
	use  use
	line string
}{
	{forRestarts, "info server"}, {forLocks, "time"},
	{forLocks, "hmget KEY f"}, {forLocks, "hget KEY f"}, {forLocks, "hgetall KEY"},
	{forLocks, "hset KEY an odd number"}, {forLocks, "hdel KEY f"}, {forLocks, "hincrby KEY f nonsense"},
	{forLocks, "get KEY"}, {forLocks, "mget KEY"}, {forLocks, "set KEY v XX"}, {forLocks, "del KEY"},
	{forLocks, "exists KEY"}, {forLocks, "pttl KEY"}, {forLocks, "pexpire KEY 1"},
	{forLocks, "zadd KEY XX 0 m"}, {forLocks, "zrem KEY m"}, {forLocks, "zrange KEY 0 0"}, {forLocks, "zcard KEY"},
	{forWakeUps, "publish CHANNEL m"}, {forCatchUp, "scan 0 COUNT 1"},
	{forReaders, "hlen KEY"}, {forReaders, "hscan KEY 0"},
	{forThrift, "getrange KEY 0 0"}, {forThrift, "zrank KEY m"},
}

// rights are what a master lets this user do.
type rights struct {
	denied      map[use][]string
	unwritable  string // the code with which it refuses every write
	namesDenied bool   // its ACL leaves out some names under the prefix
}

var refusesWrites = regexp.MustCompile(`\b(READONLY|NOREPLICAS|OOM|MISCONF)\b`)

func probeRights(ctx context.Context, node *redis.Client, s admin.Settings) rights {
	r := rights{denied: map[use][]string{}}
	denies := func(text string) bool { return wire.IsFinal(wire.ServerError(text)) }
	note := func(use use, command, failure string) {
		if denies(failure) {
			r.denied[use] = append(r.denied[use], command)
		} else if r.unwritable == "" {
			r.unwritable = refusesWrites.FindString(failure)
		}
	}
	keys, channel := []string{wire.StateKey(s.Prefix)}, s.Prefix+wire.Reserved+"wake:doctor"
	places := strings.NewReplacer("KEY", s.Prefix+wire.Reserved+"doctor:"+rand.Text(), "CHANNEL", channel)
	var args []any
	for _, c := range commands {
		words := strings.Fields(c.line)
		args = append(args, len(words))
		for _, word := range words {
			args = append(args, places.Replace(word))
		}
	}

	failures, err := node.Eval(ctx, probeSource, keys, args...).StringSlice()
	note(forLocks, "eval", textOf(err))
	for i, c := range commands[:min(len(commands), len(failures))] {
		if c.use == forRestarts && !s.TrustPersistence {
			c.use = forLocks
		}
		note(c.use, strings.Fields(c.line)[0], failures[i])
	}
	note(forLocks, "evalsha", textOf(node.EvalSha(ctx, strings.Repeat("0", 40), keys).Err()))

	sub := node.Subscribe(ctx, channel)
	defer func() { _ = sub.Close() }()
	_, err = sub.ReceiveTimeout(ctx, s.NodeTimeout) // only this shows a denial
	note(forWakeUps, "subscribe", textOf(err))
	r.namesDenied = !slices.Contains(r.denied[forLocks], "pttl") && denies(textOf(node.PTTL(ctx, s.Prefix+rand.Text()).Err()))
	return r
}

func textOf(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

func (e *exam) checkRights() {
	// lacks reports the denied commands of one use, with the line that allows them.
	lacks := func(use use, level Level, problem, more string) {
		if denied := e.denied[use]; denied != nil {
			e.add(level, "acl", strings.Replace(problem, "%s", strings.Join(denied, ", "), 1), "ACL SETUSER NAME +"+strings.Join(denied, " +")+more)
		}
	}
	lacks(forLocks, Unsafe, "denies commands that the lock needs: %s", " ~"+e.Prefix+"*")
	lacks(forWakeUps, Warning, "denies the channel for wake-ups, so waiters poll", fmt.Sprintf(" &%s%swake:*", e.Prefix, wire.Reserved))
	lacks(forCatchUp, Warning, "denies SCAN, so catch-up cannot copy the leases to a master that restarts, which then sits out for the max TTL; "+
		"redfence list needs it too", "")
	lacks(forReaders, Warning, "denies %s, so shared locks fail", "")
	lacks(forThrift, Warning, "denies %s, so scans and semaphores cost more", "")
	if e.denied[forRestarts] != nil {
		e.add(Warning, "acl", "denies INFO, so catch-up cannot tell that a scan came from one process, and a master that lost its data may sit out for the max TTL",
			"ACL SETUSER NAME +info")
	}
	if e.namesDenied {
		e.add(Warning, "acl", "denies some lock names, and catch-up cannot run while the server has a key under the prefix that the user may not read",
			fmt.Sprintf("see that the user's key patterns cover every name, or ACL SETUSER NAME ~%s*", e.Prefix))
	}
}
