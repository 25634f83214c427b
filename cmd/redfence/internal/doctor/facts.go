package doctor

import (
	"context"
	"crypto/rand"
	_ "embed" // for the script
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/cmd/redfence/internal/admin"
	"github.com/redfence/redfence/internal/transport"
	"github.com/redfence/redfence/internal/transport/endpoint"
	"github.com/redfence/redfence/internal/wire"
)

//go:embed probe.lua
var probeSource string

// facts are what one master has told. What it would not tell is missing.
type facts struct {
	name     string
	failure  error // why it could not be asked at all
	cluster  bool  // listed as a Redis Cluster
	sentinel bool  // listed as a Sentinel group

	info, config, state map[string]string
	denied              []string      // commands
	unwritable          string        // why it refuses every write
	namesDenied         bool          // its ACL leaves out some names under the prefix
	skew                time.Duration // the least by which its clock differs from ours
}

func gather(ctx context.Context, m endpoint.Endpoint, s admin.Settings) facts {
	f := facts{name: m.Name}
	client := m.NewClient(endpoint.Config{Timeout: s.NodeTimeout, TLS: s.TLS})
	defer func() { _ = client.Close() }() // nothing is buffered
	node, err := f.locate(ctx, client, s)
	if err == nil {
		err = f.readInfo(ctx, node)
	}
	if err != nil {
		f.failure = transport.Explain(err, s.NodeTimeout)
		return f
	}
	f.config, _ = node.ConfigGet(ctx, "*appendfsync*").Result()
	f.state, _ = node.HGetAll(ctx, wire.StateKey(s.Prefix)).Result()
	f.probe(ctx, node, s)

	before := time.Now()
	if theirs, err := node.Time(ctx).Result(); err == nil {
		f.skew = max(0, time.Until(theirs)) + min(0, theirs.Sub(before))
	}
	return f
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

var refusesWrites = regexp.MustCompile(`\b(READONLY|NOREPLICAS|OOM|MISCONF)\b`)

// probe finds those of the lock's commands that the master will not run.
func (f *facts) probe(ctx context.Context, node *redis.Client, s admin.Settings) {
	denies := func(err error) bool {
		return err != nil && wire.Is[*wire.DeniedError](transport.Explain(err, s.NodeTimeout))
	}
	note := func(command string, err error) {
		if denies(err) {
			f.denied = append(f.denied, command)
		} else if err != nil && f.unwritable == "" {
			f.unwritable = refusesWrites.FindString(err.Error())
		}
	}
	keys := []string{wire.StateKey(s.Prefix)}
	scratch, channel := s.Prefix+wire.Reserved+"doctor", s.Prefix+wire.Reserved+"wake:doctor"

	failed, err := node.Eval(ctx, probeSource, keys, scratch, channel).StringSlice()
	note("eval", err)
	for pair := range slices.Chunk(failed, 2) {
		note(pair[0], scriptError{errors.New(pair[len(pair)-1])})
	}
	note("evalsha", node.EvalSha(ctx, strings.Repeat("0", 40), keys).Err())

	sub := node.Subscribe(ctx, channel)
	defer func() { _ = sub.Close() }()
	_, err = sub.ReceiveTimeout(ctx, s.NodeTimeout) // only this shows a denial
	note("subscribe", err)
	f.namesDenied = !slices.Contains(f.denied, "pttl") && denies(node.PTTL(ctx, s.Prefix+rand.Text()).Err())
}

// A scriptError is an error that a script caught, as go-redis would have returned it.
type scriptError struct{ error }

func (scriptError) RedisError() {}
