package cluster

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	"github.com/redfence/redfence/internal/testkit/testbed"
)

// A Failover moves a master's work to a replica and back. The master never
// restarts, so it comes back with other data under its old run_id.
type Failover struct {
	Master Master
	Lag    time.Duration     // each move loses the writes of this long
	Route  func(addr string) // points the master's name at a server

	replica *process
}

// Away moves the work to a new replica.
func (f *Failover) Away() (err error) {
	if f.replica, err = newProcess(false); err != nil {
		return err
	}
	if err := f.replica.Start(); err != nil {
		return err
	}
	return f.move(f.Master.Addr(), f.replica.Addr())
}

// Back moves it home, even if Away failed, and ends the replica.
func (f *Failover) Back() error {
	if f.replica == nil {
		return nil
	}
	home := f.Master.Addr()
	err := f.move(f.replica.Addr(), home)
	time.Sleep(f.Lag) // clients that have not noticed meet a demoted server
	if err = errors.Join(err, f.replica.Close()); err != nil {
		return errors.Join(err, f.promote(home))
	}
	// Until its log is written anew, a kill would lose state unknown to the checkers.
	return awaitInfo(home, "aof_enabled:1", "aof_rewrite_in_progress:0", "aof_rewrite_scheduled:0")
}

// move never lets both servers take writes, which would make two masters of one.
func (f *Failover) move(from, to string) (err error) {
	nowhere, err := testbed.ReservePort()
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, nowhere.Close()) }()
	if err := errors.Join(Send(from, configure("repl-diskless-sync-delay", "0")), follow(to, from)); err != nil {
		return err
	}
	if err := awaitInfo(to, "master_link_status:up"); err != nil {
		return err
	}
	if err := follow(to, nowhere.Addr()); err != nil {
		return err
	}
	time.Sleep(f.Lag)
	if err := follow(from, nowhere.Addr()); err != nil {
		return err
	}
	return errors.Join(f.promote(to), follow(from, to))
}

func (f *Failover) promote(addr string) error {
	defer f.Route(addr)
	return Send(addr, []any{"REPLICAOF", "NO", "ONE"})
}

func follow(replica, primary string) error {
	host, port, err := net.SplitHostPort(primary)
	if err != nil {
		return err
	}
	return Send(replica, []any{"REPLICAOF", host, port})
}

// awaitInfo waits until a server's INFO has all of the lines.
func awaitInfo(addr string, lines ...string) error {
	client := Dial(addr)
	defer func() { _ = client.Close() }()
	for deadline := time.Now().Add(30 * time.Second); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		info, err := client.Info(context.Background()).Result()
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(lines, func(line string) bool { return !strings.Contains(info, line) }) {
			return nil
		}
	}
	return fmt.Errorf("%s never showed %v", addr, lines)
}
