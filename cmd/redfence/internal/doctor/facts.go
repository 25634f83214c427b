package doctor

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/cmd/redfence/internal/admin"
	"github.com/redfence/redfence/internal/transport"
	"github.com/redfence/redfence/internal/transport/endpoint"
	"github.com/redfence/redfence/internal/wire"
)

// facts are what one master has told. What it would not tell is missing.
type facts struct {
	name     string
	failure  error // why it could not be asked at all
	cluster  bool  // listed as a Redis Cluster
	sentinel bool  // listed as a Sentinel group

	info, config map[string]string
	rights

	state                        state
	stateIsForeign, stateExpires bool

	// What the lock's own script makes of it. One is nil.
	standing *wire.State
	refusal  error

	clock time.Time     // read after the state
	skew  time.Duration // the least by which it differs from ours
}

func gather(ctx context.Context, m endpoint.Endpoint, size int, s admin.Settings) facts {
	f := facts{name: m.Name}
	client := m.NewClient(endpoint.Config{Timeout: s.NodeTimeout, TLS: s.TLS})
	defer func() { _ = client.Close() }() // nothing is buffered
	node, err := f.locate(ctx, client, s)
	if err == nil {
		err = f.readInfo(ctx, node)
	}
	if err != nil {
		ctx, cancel := context.WithTimeout(ctx, s.NodeTimeout)
		defer cancel()
		f.failure = transport.Diagnose(ctx, node, err, s.NodeTimeout)
		return f
	}
	f.config, _ = node.ConfigGet(ctx, "*appendfsync*").Result()
	f.rights = probeRights(ctx, node, s)
	f.state, err = node.HGetAll(ctx, wire.StateKey(s.Prefix)).Result()
	f.stateIsForeign = redis.HasErrorPrefix(err, "WRONGTYPE")
	f.stateExpires = node.PTTL(ctx, wire.StateKey(s.Prefix)).Val() > 0
	f.standing, f.refusal = look(ctx, node, size, s)

	before := time.Now()
	if f.clock, err = node.Time(ctx).Result(); err == nil {
		f.skew = max(0, time.Until(f.clock)) + min(0, f.clock.Sub(before))
	} else {
		f.clock = before
	}
	return f
}

// look sends the Hello of a client that only looks.
func look(ctx context.Context, node *redis.Client, size int, s admin.Settings) (*wire.State, error) {
	offeredID := ""
	if s.TrustPersistence {
		offeredID = rand.Text()
	}
	b := wire.Batch{Requests: []*wire.Request{wire.Hello()}, Stance: wire.NewStance(wire.Looks, 0, 0, s.MaxTTL, 0)}
	b.Arrange(0)
	reply, err := node.Do(ctx, wire.WithSource(b.Encode(wire.NewHead(s.Prefix, size, offeredID)))...).Result()
	if err != nil {
		return nil, transport.Explain(err, s.NodeTimeout)
	}
	state, answers, err := b.Decode(reply)
	if err == nil {
		err = answers[0].Reply.Err
	}
	if err != nil {
		return nil, err
	}
	return state, nil
}

// locate returns the server that holds our keys.
func (f *facts) locate(ctx context.Context, client redis.UniversalClient, s admin.Settings) (*redis.Client, error) {
	if cluster, ok := client.(*redis.ClusterClient); ok {
		f.cluster = true
		return cluster.MasterForKey(ctx, wire.StateKey(s.Prefix))
	}
	node := client.(*redis.Client)
	f.sentinel = node.Options().Addr == "FailoverClient" // go-redis's name for every Sentinel group
	return node, nil
}

// readInfo fails only if the master cannot be asked anything.
func (f *facts) readInfo(ctx context.Context, node *redis.Client) error {
	text, err := node.Info(ctx).Result()
	if redis.HasErrorPrefix(err, "NOPERM") || redis.HasErrorPrefix(err, "unknown command") {
		return nil
	}
	f.info = map[string]string{}
	for line := range strings.Lines(text) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		f.info[key] = value
	}
	return err
}
