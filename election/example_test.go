package election_test

import (
	"context"
	"fmt"
	"log"

	"github.com/redfence/redfence/election"
	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/redlock"
	"github.com/redfence/redfence/redlock/redlocktest"
)

func Example() {
	masters, err := redlocktest.New(3)
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = masters.Close() }()
	client, err := redlock.Open(masters.Addrs())
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = client.Close() }()

	e := election.New(client, "scheduler", "host-1")
	err = e.Run(context.Background(), func(ctx context.Context, token fencing.Token) error {
		// Work until ctx ends, and pass token with every write.
		leader, err := e.Leader(ctx)
		fmt.Println(leader.ID, "leads with this token:", leader.Token == token)
		return err
	})
	fmt.Println(err)
	// Output:
	// host-1 leads with this token: true
	// <nil>
}
