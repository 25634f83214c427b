package admin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/redfence/redfence/clock"
	"github.com/redfence/redfence/internal/master"
	"github.com/redfence/redfence/redlock"
)

// regroupTries bounds how often a regroup starts again because a master lost its seal.
const regroupTries = 3

var errSealBroken = errors.New("restarted, lost its data or was sealed by another regroup")

// A Regroup changes a group's list of masters or its max TTL, with tokens still
// rising. The procedure is that of model/regroup.pml.
type Regroup struct {
	Old, New *Group
	// Dead names old masters that are gone for good, and are not asked.
	Dead []string
	// Say reports progress.
	Say func(format string, args ...any)
}

// Run carries the change out, and returns the names of the masters that it took
// out of the group. It may be interrupted at any point; the masters then serve
// nobody until it has been run again.
func (r Regroup) Run(ctx context.Context) (retiredNames []string, err error) {
	leaving, err := r.plan(ctx)
	if err != nil {
		return nil, err
	}
	for try := 1; ; try++ {
		failures := r.carryOut(ctx, leaving)
		if failures == nil {
			return names(leaving), nil
		}
		onlySeals := !slices.ContainsFunc(failures, func(f redlock.MasterError) bool { return !errors.Is(f.Err, errSealBroken) })
		switch {
		case ctx.Err() != nil:
			return nil, fmt.Errorf("%w: masters may stay sealed until regroup is run again", context.Cause(ctx))
		case !onlySeals || try == regroupTries:
			return nil, fmt.Errorf("%w: regroup needs every master (%v); some may stay sealed until it is run again", redlock.ErrNoQuorum, failures)
		}
		r.Say("starting again (%v)", failures)
	}
}

func (r Regroup) carryOut(ctx context.Context, leaving []*Master) Failures {
	all := slices.Concat(r.New.Masters, leaving)

	// 1. Seal every master of both lists.
	states, failures := AskAll(all, func(m *Master) (state, error) { return m.step(ctx, "seal") })
	if failures != nil {
		return failures
	}
	seals, longest := map[*Master]state{}, max(r.Old.MaxTTL, r.New.MaxTTL)
	for i, s := range states {
		seals[all[i]], longest = s, max(longest, s.longest)
	}

	// 2. Wait until every lease is over.
	wait := clock.Outlast(longest, r.Old.DriftFactor)
	r.Say("sealed %d masters; waiting %v for every lease to end", len(all), wait.Round(time.Millisecond))
	select {
	case <-time.After(wait):
	case <-ctx.Done():
		return Failures{{Err: ctx.Err()}}
	}

	// 3. Check every seal, those of the leaving masters too. One that was lost
	// may have let an old client take a lease during the wait.
	states, failures = AskAll(all, func(m *Master) (state, error) {
		s, err := m.step(ctx, "read")
		if err == nil && (s.size != master.Regrouping || s.since != seals[m].since || s.id != seals[m].id) {
			err = errSealBroken
		}
		return s, err
	})
	if failures != nil {
		return failures
	}
	var floor int64
	for i, s := range states {
		// The latest token may be on none of those heard.
		floor = max(floor, s.highest, s.clock, seals[all[i]].clock)
	}

	// 4. Open the new group, and retire the rest. Each applies only to its own seal.
	size := len(r.New.Masters)
	_, failures = AskAll(all, func(m *Master) (state, error) {
		if slices.Contains(leaving, m) {
			return m.stepTo(ctx, retired, "retire", seals[m].since, seals[m].id)
		}
		return m.stepTo(ctx, size, "open", seals[m].since, seals[m].id, floor, size, r.New.MaxTTL.Milliseconds())
	})
	if failures != nil {
		return failures
	}

	// 5. A late seal, of an earlier run, may have closed a master again.
	_, failures = AskAll(r.New.Masters, func(m *Master) (state, error) { return m.stepTo(ctx, size, "read") })
	return failures
}

// stepTo runs a step that must leave the master with the given size.
func (m *Master) stepTo(ctx context.Context, size int, name string, args ...any) (state, error) {
	s, err := m.step(ctx, name, args...)
	if err == nil && s.size != size {
		err = errSealBroken
	}
	return s, err
}

func names(masters []*Master) []string {
	list := make([]string, len(masters))
	for i, m := range masters {
		list[i] = m.Name
	}
	return list
}
