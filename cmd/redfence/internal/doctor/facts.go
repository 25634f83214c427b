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
	"github.com/redfence/redfence/internal/master"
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

func gather(ctx context.Context, m *admin.Master, s admin.Settings) facts {
	f := facts{name: m.Name}
	node, err := f.locate(ctx, m, s)
	if err == nil {
		err = f.readInfo(ctx, node)
	}
	if err != nil {
		f.failure = master.Explain(err, s.NodeTimeout)
		return f
	}
	f.config, _ = node.ConfigGet(ctx, "*appendfsync*").Result()
	f.state, _ = node.HGetAll(ctx, master.StateKey(s.Prefix)).Result()
	f.probe(ctx, node, s)

	before := time.Now()
	if theirs, err := node.Time(ctx).Result(); err == nil {
		f.skew = max(0, time.Until(theirs)) + min(0, theirs.Sub(before))
	}
	return f
}

// locate returns the server that holds our keys.
func (f *facts) locate(ctx context.Context, m *admin.Master, s admin.Settings) (*redis.Client, error) {
	if cluster, ok := m.Client.(*redis.ClusterClient); ok {
		f.cluster = true
		return cluster.MasterForKey(ctx, master.StateKey(s.Prefix))
	}
	node := m.Client.(*redis.Client)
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
		return err != nil && master.Is[*master.DeniedError](master.Explain(err, s.NodeTimeout))
	}
	note := func(command string, err error) {
		if denies(err) {
			f.denied = append(f.denied, command)
		} else if err != nil && f.unwritable == "" {
			f.unwritable = refusesWrites.FindString(err.Error())
		}
	}
	keys := []string{master.StateKey(s.Prefix)}
	scratch, channel := s.Prefix+master.Reserved+"doctor", s.Prefix+master.Reserved+"wake:doctor"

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
