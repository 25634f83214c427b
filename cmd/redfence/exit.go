package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/redfence/redfence/cmd/redfence/internal/runner"
	"github.com/redfence/redfence/redlock"
)

// The exit codes are promised for good. Those from 64 are sysexits.h's.
const (
	exitNo       = 1 // the lock is held, a key is not ours to break, or a finding is unsafe
	exitUsage    = 64
	exitNoQuorum = 69
	exitFailed   = 70
	exitLost     = 75
)

// An exit ends the program with a code, and with a message unless err is nil.
type exit struct {
	code int
	err  error
}

func (e *exit) Error() string {
	if e.err != nil {
		return e.err.Error()
	}
	return fmt.Sprintf("exit status %d", e.code)
}

// action gives an exit code to each error of a command's work. Whatever comes
// without one is then a complaint about the command line.
func action(work func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		err := work(cmd, args)
		if _, coded := errors.AsType[*exit](err); err == nil || coded {
			return err
		}
		return &exit{codeOf(err), err}
	}
}

// usage returns an error in what the user typed.
func usage(format string, args ...any) error { return &exit{exitUsage, fmt.Errorf(format, args...)} }

func codeOf(err error) int {
	if failed, ok := errors.AsType[*runner.StartError](err); ok {
		return failed.Status()
	}
	if signalled, ok := errors.AsType[*runner.SignalError](err); ok {
		return signalled.Status()
	}
	switch {
	case errors.Is(err, redlock.ErrLost):
		return exitLost
	case errors.Is(err, redlock.ErrConfig):
		return exitUsage
	case errors.Is(err, redlock.ErrNoQuorum):
		return exitNoQuorum
	case errors.Is(err, redlock.ErrHeld):
		return exitNo
	}
	return exitFailed
}

// report prints a command's error, and returns the exit code.
func report(err error) int {
	if err == nil {
		return 0
	}
	e, coded := errors.AsType[*exit](err)
	if !coded {
		// cobra repeats the argument that it cannot place, password and all.
		e = &exit{exitUsage, errors.New(masterURL.ReplaceAllString(err.Error(), "$1://..."))}
	}
	if e.err != nil {
		say("%v", e.err)
	}
	return e.code
}
