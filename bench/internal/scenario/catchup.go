package scenario

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/bench/internal/peer"
	"github.com/redfence/redfence/bench/internal/result"
	"github.com/redfence/redfence/internal/wire"
)

const fillerPage = 50_000

const addFiller = `for i = ARGV[1], ARGV[2] do redis.call('SET', 'foreign:' .. i, i) end return 0`

// catchUp times a wiped master's return to voting, from when it answers again.
func catchUp(leases, foreign int) func(context.Context, *trial) (result.Figures, error) {
	return func(ctx context.Context, t *trial) (result.Figures, error) {
		ctx, cancel := context.WithTimeout(ctx, 2*patience)
		defer cancel()
		var direct []*redis.Client
		for _, addr := range t.rig.Addrs {
			r := redis.NewClient(&redis.Options{Addr: addr, ReadTimeout: patience})
			direct, t.opened = append(direct, r), append(t.opened, r)
			for i := 0; i < foreign && len(direct) > 1; i += fillerPage { // the first is about to be wiped
				if err := r.Eval(ctx, addFiller, nil, i, i+fillerPage-1).Err(); err != nil {
					return nil, err
				}
			}
		}
		config := t.config()
		config.TTL = time.Minute
		clients, err := t.open(ctx, 1, config)
		if err == nil {
			err = acquireMany(ctx, clients[0], make([]peer.Lease, leases))
		}
		if err != nil {
			return nil, err
		}

		l := load{clients: 1, callers: 1, stagger: 2 * time.Millisecond, deadline: faultDeadline}
		w := l.newWindow()
		tr := l.start(ctx, clients, w)
		err = errors.Join(t.rig.Servers[0].Wipe(), t.rig.Servers[0].Start())
		restarted := time.Now()
		for err == nil && !direct[0].HExists(ctx, wire.StateKey(""), "mark").Val() {
			sleep(ctx, time.Millisecond)
			err = ctx.Err()
		}
		took := time.Since(restarted)
		tr.stop()
		if copied := direct[0].DBSize(ctx).Val(); err == nil && copied < int64(leases) {
			err = fmt.Errorf("the master votes with %d keys of %d", copied, leases)
		}
		f := w.figures()
		f[result.CatchUp] = ms(took)
		return f, err
	}
}
