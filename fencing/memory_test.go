package fencing_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/testkit/fencetest"
)

type memory struct {
	guard  fencing.Guard
	values fencetest.Map
}

func (m *memory) Read(ctx context.Context, resource string, token fencing.Token) (value string, err error) {
	err = m.guard.Do(ctx, resource, token, func() error {
		value = m.values.Get(resource)
		return nil
	})
	return value, err
}

func (m *memory) ReadShared(ctx context.Context, resource string, token fencing.Token) (value string, err error) {
	err = m.guard.DoShared(ctx, resource, token, func() error {
		runtime.Gosched()
		value = m.values.Get(resource)
		return nil
	})
	return value, err
}

func (m *memory) Write(ctx context.Context, resource string, token fencing.Token, value string) error {
	return m.guard.Do(ctx, resource, token, func() error {
		runtime.Gosched() // a rival gets in here, unless the guard keeps it out
		m.values.Set(resource, value)
		return nil
	})
}

func TestContract(t *testing.T) { fencetest.Contract(t, new(memory)) }

func TestBusyResourceDelaysOnlyItsOwnCallers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := new(memory)
		var holder sync.WaitGroup
		holder.Go(func() {
			_ = m.guard.Do(t.Context(), "busy", 1, func() error { time.Sleep(time.Hour); return nil })
		})
		synctest.Wait()

		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		if err := m.Write(ctx, "other", 1, "value"); err != nil {
			t.Error(err)
		}
		if err := m.Write(ctx, "busy", 2, "value"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want the wait to end with the context", err)
		}
		holder.Wait()
		fencetest.Resource{T: t, Store: m, Name: "busy"}.Holds(1, "")
	})
}

func TestSharedCallsOverlapAndAWriterWaitsOnlyForThoseAhead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var guard fencing.Guard
		var all sync.WaitGroup
		start := time.Now()
		for _, call := range []struct {
			do     func(context.Context, string, fencing.Token, func() error) error
			token  fencing.Token
			starts time.Duration
		}{
			{guard.DoShared, 2, 0},
			{guard.DoShared, 1, 0},
			{guard.Do, 3, time.Hour},
			{guard.DoShared, 5, 2 * time.Hour},
			{guard.DoShared, 4, 2 * time.Hour},
		} {
			all.Go(func() {
				var started time.Duration
				err := call.do(t.Context(), "r", call.token, func() error {
					started = time.Since(start)
					time.Sleep(time.Hour)
					return nil
				})
				if err != nil || started != call.starts {
					t.Errorf("token %d: %v after %v, want it to start after %v", call.token, err, started, call.starts)
				}
			})
			synctest.Wait()
		}
		all.Wait()
	})
}

func TestFailureKeepsTheTokenAndFreesTheResource(t *testing.T) {
	m := new(memory)
	r := fencetest.Resource{T: t, Store: m, Name: "r"}
	failure := errors.New("failure")
	if err := m.guard.Do(t.Context(), r.Name, 2, func() error { return failure }); !errors.Is(err, failure) {
		t.Fatalf("got %v, want fn's error", err)
	}
	r.Refuses(1, 2)

	defer func() {
		if recover() == nil {
			t.Error("the panic was swallowed")
		}
		r.Refuses(2, 3)
	}()
	_ = m.guard.Do(t.Context(), r.Name, 3, func() error { panic(failure) })
}

func TestLostUpdate(t *testing.T) {
	m := new(memory)
	fencetest.LostUpdate(t, m, fencetest.Unguarded{
		Get: func(_ context.Context, resource string) (string, error) { return m.values.Get(resource), nil },
		Set: func(_ context.Context, resource, value string) error { m.values.Set(resource, value); return nil },
	})
}
