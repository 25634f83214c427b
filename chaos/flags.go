package chaos

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/redfence/redfence/chaos/internal/cluster"
	"github.com/redfence/redfence/chaos/internal/fault"
	"github.com/redfence/redfence/chaos/internal/runner"
	"github.com/redfence/redfence/chaos/internal/workload"
	"github.com/redfence/redfence/internal/history"
	"github.com/redfence/redfence/internal/testkit/testbed/container"
	"github.com/redfence/redfence/quorum"
)

const (
	officialImage = "redis:7-alpine"
	maxClients    = 32
)

type runFlags struct {
	seed                 uint64
	duration, maxTTL     time.Duration
	backend, lock, image string
	masters, clients     int
	workloads, faults    []string
	guard, steady        bool
}

func (f *runFlags) declare(cmd *cobra.Command, defaultLock string) {
	set := cmd.Flags()
	set.SortFlags = false
	set.Uint64Var(&f.seed, "seed", 0, "draws the fault schedule (default: a random one)")
	set.DurationVar(&f.duration, "duration", 15*time.Second, "how long faults go on; longer if some kind has not come up yet")
	set.StringVar(&f.backend, "backend", cluster.Process, "where masters run: process or docker")
	set.StringVar(&f.lock, "lock", defaultLock, "the lock to test; plain is textbook Redlock")
	set.IntVar(&f.masters, "masters", 5, "number of masters")
	set.IntVar(&f.clients, "clients", 4, "number of client processes")
	set.StringSliceVar(&f.workloads, "workload", nil, "all, or a `list` of "+join(workload.Names(), ", ")+" (default all)")
	set.StringSliceVar(&f.faults, "faults", nil, "all, none, or a `list` of "+join(history.FaultKinds(), ", ")+
		" (default: all but lost state if 3 divides the seed, otherwise all but clock-step and far-drift)")
	set.DurationVar(&f.maxTTL, "max-ttl", time.Second, "the longest TTL; leases, faults and pace scale with it, so raise it on a busy machine")
	set.BoolVar(&f.guard, "guard", true, "fence the data; --guard=false shows what a lock alone loses")
	set.BoolVar(&f.steady, "steady", false, "in a rolling restart, demand a free name within half the max TTL (default: on for --lock redfence, off for others)")
	set.StringVar(&f.image, "image", "", "for docker: an image, or local to make one from this machine's redis-server"+
		" (default "+officialImage+", or local if that cannot be pulled)")
}

// config checks the flags, and tells notes which faults this machine must leave out.
func (f *runFlags) config(given func(flag string) bool, locks map[string]Lock, notes io.Writer) (runner.Config, error) {
	if !given("seed") {
		f.seed = rand.Uint64N(1_000_000)
	}
	backend, backendErr := choose("--backend", f.backend, []string{cluster.Process, cluster.Docker})
	lock, lockErr := choose("--lock", f.lock, slices.Sorted(maps.Keys(locks)))
	workloads, workloadErr := chooseMany("--workload", words(f.workloads), workload.Names())
	if err := errors.Join(backendErr, lockErr, workloadErr,
		inRange("--masters", f.masters, 1, quorum.MaxVoters),
		inRange("--clients", f.clients, 2, maxClients),
		inRange("--duration", f.duration, time.Second, time.Hour),
		inRange("--max-ttl", f.maxTTL, 200*time.Millisecond, time.Minute),
	); err != nil {
		return runner.Config{}, err
	}
	if f.image != "" && backend != cluster.Docker {
		return runner.Config{}, errors.New("--image needs --backend docker")
	}
	if runtime.GOOS == "windows" {
		return runner.Config{}, errors.New("a run stops processes with SIGSTOP, which Windows lacks: use WSL")
	}
	faults, err := f.faultKinds(backend, notes)
	if err != nil {
		return runner.Config{}, err
	}

	if !given("steady") {
		f.steady = lock == ownLock
	}

	config := runner.Config{
		Run: history.Run{
			Lock: lock, Backend: backend, Seed: f.seed, Masters: f.masters, Clients: f.clients,
			Workloads: workloads, MaxTTL: f.maxTTL, DriftFactor: driftFactor, Steady: f.steady,
		},
		Duration: f.duration, Faults: faults, Guard: f.guard,
		Image: container.Image{Name: cmp.Or(f.image, officialImage), Local: f.image == ""},
	}
	if f.image == "local" {
		config.Image = container.Image{Local: true}
	}
	config.Command = f.command(config)
	return config, nil
}

func (f *runFlags) faultKinds(backend string, notes io.Writer) ([]history.FaultKind, error) {
	given := words(f.faults)
	if len(given) == 1 && strings.EqualFold(given[0], "none") {
		return nil, nil
	}
	kinds, err := chooseMany("--faults", given, history.FaultKinds())
	if err != nil {
		return nil, err
	}
	if len(given) == 0 {
		kinds = fault.Family(f.seed)
	}
	var possible []history.FaultKind
	for _, kind := range kinds {
		switch why := cluster.Unsupported(backend, kind); {
		case why == nil:
			possible = append(possible, kind)
		case !meansAll(given):
			return nil, fmt.Errorf("--faults %s: %w", kind, why)
		case kind != history.Disconnect: // on the process backend, partitions stand in for it
			fmt.Fprintf(notes, "leaving out %s: %v\n", kind, why)
		}
	}
	return possible, nil
}

// command spells out all that the schedule depends on, so that it is the same
// on a machine that could inject more.
func (f *runFlags) command(c runner.Config) string {
	command := fmt.Sprintf("%s --seed %d --duration %v --backend %s --lock %s --masters %d --clients %d --max-ttl %v --workload %s --faults %s",
		filepath.Base(os.Args[0]), c.Seed, c.Duration, c.Backend, c.Lock, c.Masters, c.Clients, c.MaxTTL, join(c.Workloads, ","), cmp.Or(join(c.Faults, ","), "none"))
	if !c.Guard {
		command += " --guard=false"
	}
	if c.Steady != (c.Lock == ownLock) {
		command += fmt.Sprint(" --steady=", c.Steady)
	}
	if f.image != "" {
		command += " --image " + f.image
	}
	return command
}

func inRange[T int | time.Duration](flag string, value, least, most T) error {
	if value < least || value > most {
		return fmt.Errorf("%s is %v, and must be from %v to %v", flag, value, least, most)
	}
	return nil
}

// words splits lists at spaces and semicolons as well as commas.
func words(lists []string) []string {
	return strings.FieldsFunc(strings.Join(lists, ","), func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
}

func meansAll(given []string) bool {
	return len(given) == 0 || len(given) == 1 && strings.EqualFold(given[0], "all")
}

func choose[T ~string](flag, given string, choices []T) (T, error) {
	spelling := func(s string) string { return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(s)), "_", "-") }
	for _, choice := range choices {
		if spelling(given) == spelling(string(choice)) {
			return choice, nil
		}
	}
	return "", fmt.Errorf("%s: %q is not one of %s", flag, given, join(choices, ", "))
}

// chooseMany keeps the order of choices, so that a schedule does not depend on
// how its list was typed.
func chooseMany[T ~string](flag string, given []string, choices []T) ([]T, error) {
	if meansAll(given) {
		return choices, nil
	}
	chosen := make(map[T]bool)
	for _, word := range given {
		choice, err := choose(flag, word, choices)
		if err != nil {
			return nil, err
		}
		chosen[choice] = true
	}
	return slices.DeleteFunc(choices, func(choice T) bool { return !chosen[choice] }), nil
}

func join[T ~string](items []T, separator string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = string(item)
	}
	return strings.Join(texts, separator)
}
