package scenario

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"

	"github.com/redfence/redfence/bench/internal/peer"
	"github.com/redfence/redfence/bench/internal/result"
	"github.com/redfence/redfence/internal/testkit/testbed"
)

const childVariable = "REDFENCE_BENCH_CHILD"

// A job is what a child does: one trial, or holding a lock until it is killed.
// It goes over standard input, where no other user can read a password.
type job struct {
	Peer     string
	Scenario string
	Settings Settings
	Holder   *peer.Config
}

// A message is a child's word that it is ready, or else its outcome.
type message struct {
	Ready   bool
	Figures result.Figures
	Error   string
}

// A child is this program, run again. It goes on from ready at a byte on its
// input, and cleans up and exits when its input ends.
type child struct {
	cmd      *exec.Cmd
	input    io.WriteCloser
	messages *json.Decoder
}

func startChild(ctx context.Context, j job) (*child, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	line, err := json.Marshal(j)
	if err != nil {
		return nil, err
	}
	c := &child{cmd: exec.CommandContext(ctx, program)}
	c.cmd.Env = append(os.Environ(), childVariable+"=1")
	c.cmd.Stderr, c.cmd.SysProcAttr, c.cmd.WaitDelay = os.Stderr, testbed.ChildAttr(), patience
	if c.input, err = c.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	c.cmd.Cancel = c.input.Close
	output, err := c.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	c.messages = json.NewDecoder(output)
	if err := c.cmd.Start(); err != nil {
		return nil, err
	}
	_, _ = c.input.Write(line) // if the child has died, next says so
	return c, nil
}

func (c *child) next() (m message, _ error) {
	if err := c.messages.Decode(&m); err != nil {
		return m, fmt.Errorf("a child process ended without an answer: %w", err)
	}
	if m.Error != "" {
		return m, errors.New(m.Error)
	}
	return m, nil
}

func (c *child) kill() {
	_ = c.cmd.Process.Kill() // fails only if it has exited
	_ = c.cmd.Wait()
}

// delegate runs a trial in a child.
func delegate(ctx context.Context, j job, ready func()) (result.Figures, error) {
	c, err := startChild(ctx, j)
	if err != nil {
		return nil, err
	}
	m, err := c.next()
	if m.Ready {
		ready()
		_, _ = c.input.Write([]byte{'\n'}) // if the child has died, next says so
		m, err = c.next()
	}
	return m.Figures, errors.Join(err, c.cmd.Wait())
}

// ServeIfChild does a child's job and exits, if this process is a child. A
// program that runs scenarios must call it first.
func ServeIfChild() {
	if os.Getenv(childVariable) == "" {
		return
	}
	// Where a terminal's signals reach a child too, it must live to delete its keys.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt, syscall.SIGHUP)
	out := json.NewEncoder(os.Stdout)
	figures, err := serve(os.Stdin, out)
	outcome := message{Figures: figures}
	if err != nil {
		outcome = message{Error: err.Error()}
	}
	if err := out.Encode(outcome); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serve(input io.Reader, out *json.Encoder) (result.Figures, error) {
	var j job
	if err := json.NewDecoder(input).Decode(&j); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	goOn := make(chan struct{})
	go func() { // ends with the process
		_, _ = input.Read(make([]byte, 1))
		close(goOn)
		_, _ = io.Copy(io.Discard, input)
		cancel()
	}()
	ready := func() {
		_ = out.Encode(message{Ready: true}) // fails only if the parent is gone, which ends the input
		<-goOn
	}

	peers, scenarios := peer.All(), All()
	p := peers[slices.IndexFunc(peers, func(p peer.Peer) bool { return p.Name == j.Peer })]
	if j.Holder != nil {
		return nil, holdUntilKilled(ctx, p, *j.Holder, ready)
	}
	s := scenarios[slices.IndexFunc(scenarios, func(s Scenario) bool { return s.Name == j.Scenario })]
	return s.try(ctx, p, j.Settings, ready)
}
