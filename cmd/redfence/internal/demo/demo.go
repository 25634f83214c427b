// Package demo shows the lock at work on five masters of its own.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/redlock"
	"github.com/redfence/redfence/redlock/redlocktest"
)

// Masters is the size of the group that [Run] needs.
const Masters = 5

const (
	name     = "report"
	shortTTL = 2 * time.Second
	patience = time.Minute
)

// Run tells the story on out. Every figure in it comes from a real call, and a
// call that does not end as the story says is an error.
func Run(ctx context.Context, out io.Writer, masters *redlocktest.Group) (err error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	s := &story{out: out, masters: masters}
	if s.client, err = redlock.Open(masters.Addrs(), redlock.WithObserver(&s.grants)); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.client.Close()) }()
	for _, scene := range []func(context.Context) error{s.oversleep, s.loseTwo, s.restartOne} {
		fmt.Fprintln(out)
		if err := scene(ctx); err != nil {
			return err
		}
	}
	return nil
}

type story struct {
	out     io.Writer
	masters *redlocktest.Group
	client  *redlock.Client
	grants  lastAcquire
	storage fencing.Guard
}

func (s *story) say(format string, args ...any) { fmt.Fprintf(s.out, format+"\n", args...) }

func (s *story) oversleep(ctx context.Context) error {
	alice, err := s.lock(ctx, "Alice", redlock.WithTTL(shortTTL))
	if err != nil {
		return err
	}
	s.say("Alice stalls before she writes, and sleeps past her lease.")
	bob, err := s.lock(ctx, "Bob")
	if err != nil {
		return err
	}
	if err := s.write(ctx, "Bob", bob); err != nil {
		return err
	}
	refusal := s.storage.Do(ctx, name, alice.Token(), func() error { return nil })
	if !errors.Is(refusal, fencing.ErrStale) {
		return errors.Join(errors.New("the stale write was not refused"), refusal)
	}
	s.say("Alice wakes and writes: refused, %v.", refusal)
	return bob.Release(ctx)
}

func (s *story) loseTwo(ctx context.Context) error {
	if err := errors.Join(s.masters.Kill(3), s.masters.Kill(4)); err != nil {
		return err
	}
	s.say("Masters 4 and 5 are killed. Locking goes on.")
	carol, err := s.lock(ctx, "Carol")
	if err != nil {
		return err
	}
	return errors.Join(s.write(ctx, "Carol", carol), carol.Release(ctx))
}

func (s *story) restartOne(ctx context.Context) error {
	const restarted, other = 3, 0
	dave, err := s.lock(ctx, "Dave", redlock.WithAutoRenew())
	if err != nil {
		return err
	}
	if err := s.masters.Restart(restarted); err != nil {
		return err
	}
	for start := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		states, err := s.client.Status(ctx)
		if states == nil {
			return err
		}
		if states[restarted].State == redlock.Voting {
			s.say("Master 4 restarts empty. It gets Dave's lock from the others, and votes again after %v.", time.Since(start).Round(time.Millisecond))
			break
		}
	}

	if err := s.masters.Kill(other); err != nil {
		return err
	}
	if _, err := s.client.TryAcquire(ctx, name); !errors.Is(err, redlock.ErrHeld) {
		return errors.Join(errors.New("the second holder was not refused"), err)
	}
	s.say("Master 1 is killed, so master 4's vote is needed. Erin asks for %q: refused, since Dave holds it.", name)
	return dave.Release(ctx)
}

func (s *story) lock(ctx context.Context, who string, opts ...redlock.LockOption) (*redlock.Lease, error) {
	lease, err := s.client.Acquire(ctx, name, append(opts, redlock.WithOwner(who))...)
	if err != nil {
		return nil, err
	}
	s.say("%s locks %q: %d of %d votes, token %v, valid for %v.",
		who, name, s.grants.Votes, Masters, lease.Token(), time.Until(lease.Until()).Round(time.Millisecond))
	return lease, nil
}

func (s *story) write(ctx context.Context, who string, lease *redlock.Lease) error {
	return s.storage.Do(ctx, name, lease.Token(), func() error {
		s.say("%s writes: accepted.", who)
		return nil
	})
}

// lastAcquire is an observer that keeps the latest acquire. The story makes
// one call at a time, and reads the event after the call has returned.
type lastAcquire struct{ redlock.AcquireEvent }

func (l *lastAcquire) ObserveAcquire(e redlock.AcquireEvent) { l.AcquireEvent = e }
func (*lastAcquire) ObserveLease(redlock.LeaseEvent)         {}
func (*lastAcquire) ObserveMaster(redlock.MasterEvent)       {}
