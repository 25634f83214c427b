package runner

import (
	"context"
	"time"

	"github.com/redfence/redfence/chaos/internal/cluster"
	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/testkit/testbed"
)

// began spares the watch while a fault is so recent that nothing is demanded.
func (r *run) began(f history.Fault) {
	r.say(f.What())
	if f.Kind != history.RollingRestart {
		r.troubled.Store(int64(f.Start + 2*r.MaxTTL))
	}
}

// watch records, until ctx ends, when a message would be slow to go round the
// masters and clients. A master has a fraction of a max TTL to catch up in a
// rolling restart, so much shorter stalls matter than after healing.
func (r *run) watch(ctx context.Context, clients *clients) {
	pause := r.MaxTTL / 50
	for ctx.Err() == nil {
		due := r.clock.Now() + 2*pause
		time.Sleep(pause)
		troubled := r.troubled.Load()
		if r.clock.Now() < time.Duration(troubled) {
			continue
		}
		// One that is down says so at once.
		_ = cluster.Each(r.cluster.Addrs(), func(addr string) error { testbed.Answers(addr); return nil })
		clients.echo(ctx)
		if now := r.clock.Now(); now > due && r.troubled.Load() == troubled {
			r.recorder.stall(history.Span{Start: due, End: now})
		}
	}
}
