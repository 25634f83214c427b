package sim

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"maps"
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
	const each = 30 // calls for each kind of request and answer
	server, vm := locktest.NewBed(t, 1).Redis[0], newVM(t)
	script := redis.NewScript(strings.Replace(harness, "\nSCRIPT\n", "\n"+wire.Script+"\n", 1))
	missing, seen, compared := maps.Clone(answerBranches), map[answer]int{}, 0
	for seed := uint64(1); seed <= 4 || len(missing) > 0; seed++ {
		if seed > 100 {
			t.Fatalf("never compared: %v", missing)
		}
		w := variedWorld(vm, seed)
		w.tap = func(f *flight, before *master.Master, result wire.Call) {
			kinds := make([]answer, max(len(result.Answers), 1)) // a call with no answers is a kind too
			for i, a := range result.Answers {
				kinds[i] = answer{a.Request.Kind, a.Reply.Status}
			}
			if !slices.ContainsFunc(kinds, func(k answer) bool { return seen[k] < each }) || resumesScan(f.call) {
				return
			}
			before.PageSize = 1 << 30 // as in the harness
			want := playReal(t, server, script, before, f.call)
			if got := playSimulated(t, vm, before, f.call); !reflect.DeepEqual(got, want) {
				t.Fatalf("seed %d, call %v:\nsimulated    %+v\nredis-server %+v", seed, f.call, got, want)
			}
			compared++
			for _, k := range kinds {
				seen[k]++
				delete(missing, k)
			}
		}
		w.run()
	}
	t.Logf("compared %d calls", compared)
}

// variedWorld is a short run that has every kind of request in it.
func variedWorld(vm *master.VM, seed uint64) *world {
	p := plan{
		climate: stormy, masters: 3, clients: 3, callers: 2, names: 3, permits: 2, readers: 0.3, minHolds: 0.1, prefix: "app:",
		maxTTL: 200 * time.Millisecond, latency: time.Millisecond, timeout: 20 * time.Millisecond, gap: 2 * time.Millisecond, driftFactor: 0.01,
		downtime: 10 * time.Millisecond, length: 600 * time.Millisecond, faultEvery: 20 * time.Millisecond, aims: aims, echoing: true,
		jobs:   []job{lockJob, tryJob, setJob, permitJob, extendJob, lookJob, lookJob, handOverJob, handOverJob},
		faults: []fault{cut, replayCalls, replayCalls, restartEmpty, restartOld, failOver, failBack, evict, damage},
	}
	switch seed % 4 {
	case 0:
		if seed%8 == 4 { // long holds, and a queue that is long enough to doze in
			p.clients, p.callers, p.names, p.readers, p.jobs, p.faults = 8, 1, 1, 0, []job{renewJob}, []fault{replayCalls}
			p.maxTTL, p.length, p.faultEvery = 4*time.Second, 8*time.Second, time.Second
		}
	case 1:
		p.format1, p.upgrades, p.limited = true, true, true
	case 2:
		p.sameOwner, p.trusted = true, true
	case 3:
		p.climate, p.regroup, p.faults = regrouping, 2, p.faults[:4]
	}
	return newWorld(vm, p, newDice(seed, 0))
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
	m.Publish = func(channel, message string) bool {
		o.published = append(o.published, channel+" "+message)
		return true
	}
	var err error
	if o.reply, err = vm.Eval(m, call); wire.Is[master.ServerError](err) {
		o.reply = master.ServerError(err.Error())
	} else {
		locktest.Must(t, err)
	}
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
	if err, failed := o.reply.(error); failed {
		o.reply = master.ServerError(err.Error())
	}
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

// resumesScan finds a cursor, which would mean nothing to another server.
func resumesScan(call []any) bool {
	for i, arg := range call {
		if arg == any(string(wire.KindScan)) && call[i+2] != any(wire.FirstPage) {
			return true
		}
	}
	return false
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
