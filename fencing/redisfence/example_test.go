package redisfence_test

import (
	"context"
	"fmt"
	"log"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/fencing/redisfence"
	"github.com/redfence/redfence/redlock/redlocktest"
)

func Example() {
	ctx := context.Background()
	server, err := redlocktest.New(1) // stands in for the Redis that holds your data
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = server.Close() }()
	client := redis.NewClient(&redis.Options{Addr: server.Addrs()[0]})
	defer func() { _ = client.Close() }()

	guard := redisfence.New(client)
	fmt.Println(guard.Set(ctx, "stock", 33, []byte("10")))

	take := redisfence.NewScript(`return redis.call('DECRBY', KEYS[1], ARGV[1])`)
	fmt.Println(guard.Do(ctx, "stock", 34, take, []string{"stock"}, 3).Int())

	fmt.Println(guard.Set(ctx, "stock", 33, []byte("9")))
	// Output:
	// <nil>
	// 7 <nil>
	// stale fencing token: 33 is below 34, already seen for "stock"
}
