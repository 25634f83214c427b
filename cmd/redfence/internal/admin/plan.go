package admin

import (
	"context"
	"fmt"
	"slices"

	"github.com/redfence/redfence/internal/master"
	"github.com/redfence/redfence/redlock"
)

func refuse(format string, args ...any) error {
	return fmt.Errorf("%w: %s; nothing was changed", redlock.ErrConfig, fmt.Sprintf(format, args...))
}

// plan refuses a regroup that cannot succeed before it stops any locking, and
// returns the living masters that are only in the old list.
func (r Regroup) plan(ctx context.Context) (leaving []*Master, _ error) {
	for _, name := range r.Dead {
		if !slices.Contains(r.Old.Names(), name) || slices.Contains(r.New.Names(), name) {
			return nil, refuse("%s is declared dead, so it must be in the old list and not in the new", name)
		}
	}
	living := slices.DeleteFunc(slices.Clone(r.Old.Masters), func(m *Master) bool { return slices.Contains(r.Dead, m.Name) })
	old, err := r.identify(ctx, living)
	if err != nil {
		return nil, err
	}
	next, err := r.identify(ctx, r.New.Masters)
	if err != nil {
		return nil, err
	}
	// A run seals every master before it gives any the new size. So here the old
	// list is only a part of its group, whose other masters would go on serving.
	if size := len(r.New.Masters); size != len(r.Old.Masters) {
		untouched := func(s state) bool {
			return s.size != size && s.size != master.Regrouping && !slices.ContainsFunc(old, s.sameServer)
		}
		if i := slices.IndexFunc(old, func(s state) bool { return s.size == size }); i >= 0 && slices.ContainsFunc(next, untouched) {
			return nil, refuse("%s belongs to a group of %d masters, and the old list has %d: list them all, those that are dead too. "+
				"If an interrupted regroup gave it that size, run again with the new list as --masters too",
				living[i].Name, size, len(r.Old.Masters))
		}
	}
	// One server can have another address in each list.
	for i, m := range living {
		if !slices.ContainsFunc(next, old[i].sameServer) {
			leaving = append(leaving, m)
		}
	}
	if len(r.Old.Masters) == len(r.New.Masters) && len(leaving)+len(r.Dead) > 0 {
		return nil, refuse("both lists have %d masters but not the same ones, and only another size makes masters refuse the old list: "+
			"to replace one master, shut it down for good and put the new one in its place in each client's list", len(r.New.Masters))
	}
	return leaving, nil
}

func (s state) sameServer(other state) bool { return s.id == other.id }

// identify returns the state of each master in a list.
func (r Regroup) identify(ctx context.Context, masters []*Master) ([]state, error) {
	states, failures := AskAll(masters, func(m *Master) (state, error) { return m.step(ctx, "probe") })
	if failures != nil {
		return nil, fmt.Errorf("%w: regroup needs every master of both lists, except old ones that are gone for good and named with --dead (%v); nothing was changed",
			redlock.ErrNoQuorum, failures)
	}
	// An interrupted run leaves any of these.
	sizes := []int{0, len(r.Old.Masters), len(r.New.Masters), master.Regrouping, retired}
	for i, s := range states {
		if twin := slices.IndexFunc(states[:i], s.sameServer); twin >= 0 {
			return nil, refuse("%s and %s are the same server", masters[twin].Name, masters[i].Name)
		}
		if !slices.Contains(sizes, s.size) {
			return nil, refuse("%s belongs to a group of %d masters, and the old list has %d", masters[i].Name, s.size, len(r.Old.Masters))
		}
	}
	return states, nil
}
