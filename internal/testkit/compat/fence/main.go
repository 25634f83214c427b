// Fence makes one guarded write, and prints its error. It is built against release 1.
//
//	fence file PATH TOKEN VALUE
//	fence HOST:PORT KEY TOKEN VALUE
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/fencing/filefence"
	"github.com/redfence/redfence/fencing/redisfence"
)

func main() {
	ctx, store, name, value := context.Background(), os.Args[1], os.Args[2], []byte(os.Args[4])
	token, err := strconv.ParseInt(os.Args[3], 10, 64)
	if err != nil {
		log.Fatal(err)
	}
	if store == "file" {
		err = filefence.WriteFile(ctx, name, fencing.Token(token), value, 0o600)
	} else {
		err = redisfence.New(redis.NewClient(&redis.Options{Addr: store, ReadTimeout: -1})).Set(ctx, name, fencing.Token(token), value)
	}
	if err != nil {
		fmt.Print(err)
	}
}
