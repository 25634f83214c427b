package sim

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/internal/sim/master"
	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/internal/wire"
)

//go:embed testdata/harness.lua
var harness string

// An outcome is all that a call does.
type outcome struct {
	reply     any
	published []any
	keys      map[string]master.Content
}

// The calls of seeded runs are also played on redis-server, each from the state
// that it met. Seeds are added until each rare answer has been compared.
func TestSimulatedMasterAgreesWithRedis(t *testing.T) {
	const each = 8 // calls for each kind of request and answer, in each run
	server, vm := locktest.NewBed(t, 1).Redis[0], newVM(t)
	script := redis.NewScript(strings.Replace(harness, "\nSCRIPT\n", "\n"+wire.Script+"\n", 1))
	missing, compared := map[answer]bool{}, 0
	for a := range answerBranches {
		missing[a] = true
	}
	for seed := uint64(1); len(missing) > 0; seed++ {
		if seed > 100 {
			t.Fatalf("never compared: %v", missing)
		}
		w, seen := seededWorld(vm, seed), map[answer]int{}
		w.callLimit = 1000
		w.tap = func(f *flight) {
			before := f.server.at().Fork()
			before.PageSize = 1 << 30 // as the server has it, for so few keys
			got := playSimulated(t, vm, before.Fork(), f.call)
			_, answers, _ := f.Decode(got.reply)
			fresh := len(answers) == 0
			for _, a := range answers {
				kind := answer{a.Request.Kind, a.Reply.Status}
				seen[kind]++
				fresh = fresh || seen[kind] <= each
			}
			// A cursor means nothing to another server.
			scans := slices.ContainsFunc(f.Requests, func(r *wire.Request) bool { return r.Kind == wire.KindScan })
			if !fresh || scans && !slices.Contains(f.call, any(wire.FirstPage)) {
				return
			}
			want := playReal(t, server, script, before, f.call)
			if scans {
				got.reply, want.reply = unordered(got.reply), unordered(want.reply)
			}
			if !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d, call %v:\nsimulated    %+v\nredis-server %+v", seed, f.call, got, want)
			}
			compared++
			for _, a := range answers {
				delete(missing, answer{a.Request.Kind, a.Reply.Status})
			}
		}
		w.run()
	}
	t.Logf("compared %d calls", compared)
}

func contents(m *master.Master) map[string]master.Content {
	keys := map[string]master.Content{}
	for _, key := range m.Keys() {
		keys[key] = m.Content(key)
	}
	return keys
}

func playSimulated(t *testing.T, vm *master.VM, m *master.Master, call []any) outcome {
	o := outcome{published: []any{}}
	m.Publish = func(channel, message string) { o.published = append(o.published, channel+" "+message) }
	var err error
	o.reply, err = vm.Eval(m, call)
	locktest.Must(t, err)
	o.keys = contents(m)
	return o
}

var infoSections = []string{"default", "server", "replication", "commandstats", "memory", "stats"}

func playReal(t *testing.T, server *redis.Client, script *redis.Script, from *master.Master, call []any) outcome {
	info := map[string]string{}
	for _, section := range infoSections {
		info[section] = from.Info(section)
	}
	given, err := json.Marshal(struct {
		Time []string
		Info map[string]string
		Keys map[string]master.Content
	}{[]string{fmt.Sprint(from.Now / 1e6), fmt.Sprint(from.Now % 1e6)}, info, contents(from)})
	locktest.Must(t, err)
	parts, err := script.Run(t.Context(), server, []string{call[3].(string)}, append(slices.Clone(call[4:]), given)...).Slice()
	locktest.Must(t, err)

	o := outcome{parts[0], parts[1].([]any), map[string]master.Content{}}
	for _, raw := range parts[2].([]any) {
		key := raw.([]any)
		c := master.Content{Type: key[1].(string), Text: key[2].(string), Left: time.Duration(key[4].(int64)) * time.Millisecond}
		if c.Type != "string" {
			c.Items = map[string]string{}
		}
		for pair := range slices.Chunk(key[3].([]any), 2) {
			c.Items[pair[0].(string)] = pair[1].(string)
		}
		o.keys[key[0].(string)] = c
	}
	return o
}

func unordered(reply any) []string {
	list, ok := reply.([]any)
	if !ok {
		return []string{fmt.Sprintf("%#v", reply)}
	}
	var all []string
	for _, item := range list {
		all = append(all, unordered(item)...)
	}
	return slices.Sorted(slices.Values(all))
}

// The test above gives the server the simulated INFO, so that is compared here.
func TestSimulatedInfoHasOnlyRealFields(t *testing.T) {
	server := locktest.NewBed(t, 1).Redis[0]
	locktest.Must(t, server.Do(t.Context(), "REPLICAOF", "NO", "ONE").Err())
	var m master.Master
	m.Start(1, master.Snapshot{})
	m.Promote()
	for _, section := range infoSections {
		text, err := server.Info(t.Context(), section).Result()
		locktest.Must(t, err)
		for line := range strings.Lines(m.Info(section)) {
			// Valkey has its own name for the mode.
			if name, _, _ := strings.Cut(line, ":"); !strings.Contains(text, strings.TrimPrefix(name, "redis")) {
				t.Errorf("INFO %s has no %q", section, name)
			}
		}
	}
}
