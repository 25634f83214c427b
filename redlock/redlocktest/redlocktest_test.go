package redlocktest_test

import (
	"context"
	"fmt"
	"log"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/redfence/redfence/internal/testkit/locktest"
	"github.com/redfence/redfence/redlock"
	"github.com/redfence/redfence/redlock/redlocktest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestKillRestartAndPause(t *testing.T) {
	for _, embedded := range []bool{false, true} {
		t.Run(fmt.Sprint("embedded=", embedded), func(t *testing.T) {
			if embedded {
				t.Setenv("PATH", "")
				t.Setenv("REDIS_SERVER", "")
			}
			g := redlocktest.Start(t, 3)
			if (g.Binary() == "") != embedded {
				t.Fatalf("the binary is %q", g.Binary())
			}
			c, err := redlock.Open(g.Addrs(), redlock.WithMaxTTL(2*time.Second))
			locktest.Must(t, err)
			defer func() { locktest.Must(t, c.Close()) }()
			first, err := c.Acquire(locktest.Context(t), "job")
			locktest.Must(t, err)

			locktest.Must(t, g.Kill(0))
			locktest.AwaitState(t, c, redlock.Down, 0)
			locktest.Must(t, g.Restart(0))
			locktest.AwaitState(t, c, redlock.Voting, 0)
			locktest.Must(t, g.Pause(1))
			locktest.AwaitState(t, c, redlock.Down, 1)

			// This needs the first lease to expire, and master 0 to vote.
			second, err := c.Acquire(locktest.Context(t), "job")
			locktest.Must(t, err)
			if second.Token() <= first.Token() {
				t.Fatalf("token %d follows %d", second.Token(), first.Token())
			}
			locktest.Must(t, g.Resume(1))
			locktest.AwaitState(t, c, redlock.Voting, 1)
		})
	}
}

func TestWrongBinaryIsAnError(t *testing.T) {
	t.Setenv("REDIS_SERVER", "no-such-server")
	if _, err := redlocktest.New(1); err == nil || !strings.Contains(err.Error(), "REDIS_SERVER") {
		t.Fatalf("got %v", err)
	}
}

// In a test, redlocktest.Start(t, 5) also closes the group.
func Example() {
	masters, err := redlocktest.New(5)
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = masters.Close() }()
	_ = masters.Kill(0)
	_ = masters.Kill(1)

	client, err := redlock.Open(masters.Addrs())
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = client.Close() }()
	_, err = client.Acquire(context.Background(), "job")
	fmt.Println("with two masters dead:", err)
	// Output: with two masters dead: <nil>
}
