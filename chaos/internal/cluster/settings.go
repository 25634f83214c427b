package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// Password is what a client that has one should send. Masters take any password,
// or none, until [Rotate] gives them one that no client has.
const (
	Password    = "before"
	newPassword = "after"
)

// Send runs commands in turn on a server, whichever password it has. A fault
// is undone after a run's context has ended, so it takes none.
func Send(addr string, commands ...[]any) (err error) {
	options := direct(addr)
	options.Password = newPassword
	client := redis.NewClient(options)
	defer func() { err = errors.Join(err, client.Close()) }()
	for _, command := range commands {
		if err := client.Do(context.Background(), command...).Err(); err != nil {
			return fmt.Errorf("%v on %s: %w", command[0], addr, err)
		}
	}
	return nil
}

func configure(name, value string) []any { return []any{"CONFIG", "SET", name, value} }

// Flush deletes all of a master's data.
func Flush(m Master) error { return Send(m.Addr(), []any{"FLUSHALL"}) }

// Rotate changes a master's password, and makes its clients log in again.
func Rotate(m Master) error {
	return Send(m.Addr(), configure("requirepass", newPassword),
		[]any{"CLIENT", "KILL", "TYPE", "normal"}, []any{"CLIENT", "KILL", "TYPE", "pubsub"})
}

// RotateBack undoes [Rotate].
func RotateBack(m Master) error { return Send(m.Addr(), configure("requirepass", "")) }

// Fill leaves a master no memory. It fails unless the master then refuses to write.
func Fill(m Master) error {
	err := Send(m.Addr(), configure("maxmemory", "1"), []any{"SET", "chaos:filler", 1, "PX", 1})
	if redis.IsOOMError(err) {
		return nil
	}
	return errors.Join(fmt.Errorf("%s is not out of memory", m.Addr()), err)
}

// Drain undoes [Fill].
func Drain(m Master) error { return Send(m.Addr(), configure("maxmemory", "0")) }
