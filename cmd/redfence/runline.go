package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// foreignFlags are those of flock that mean nothing here.
var foreignFlags = []struct{ name, short, reason string }{
	{"unlock", "u", "run releases the lock when its command exits; see redfence acquire and release"},
	{"close", "o", "the command inherits no descriptor for the lock; what it leaves running is ended, unless setsid started that"},
	{"no-fork", "F", "the runner has to stay, to renew the lock and to stop the command if it is lost"},
	{"fcntl", "", "a lock is a name on the masters, not a file"},
	{"start", "", "a lock is a name on the masters, and has no byte ranges"},
	{"length", "", "a lock is a name on the masters, and has no byte ranges"},
}

const dashRule = "every word before -- is a flag or a lock name, so if that -- is the command's own, put a -- before the command too"

// A runLine is run's arguments, in one of three forms. Flags may come
// anywhere before the command, and --adopt takes the place of the names.
//
//	NAME... -- COMMAND [ARG...]    any line that has --
//	NAME COMMAND [ARG...]
//	NAME -c TEXT
type runLine struct {
	names, command []string
	dashed         bool
}

// newRunLine returns a line that is filled in before cmd runs.
func newRunLine(cmd *cobra.Command) *runLine {
	l, f := &runLine{}, cmd.Flags()
	text := f.StringP("command", "c", "", "run this `text` with $SHELL -c, in place of a command")
	for _, flag := range foreignFlags {
		f.StringP(flag.name, flag.short, "", "")
		f.Lookup(flag.name).Hidden, f.Lookup(flag.name).NoOptDefVal = true, "given"
	}
	f.SetInterspersed(false) // cobra stops at the first name, since the form decides whose flags follow
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if err := l.split(f, args); err != nil {
			return cmd.FlagErrorFunc()(cmd, err)
		}
		if help, _ := f.GetBool("help"); help {
			return pflag.ErrHelp
		}
		for _, flag := range foreignFlags {
			if f.Changed(flag.name) {
				return l.hint(fmt.Errorf("flock's --%s has no meaning here: %s", flag.name, flag.reason))
			}
		}
		if !f.Changed("command") {
			return nil
		}
		if len(l.command) > 0 {
			return l.hint(errors.New("-c takes the whole command as one argument, in quotes, and no other command"))
		}
		l.command = []string{cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-c", *text}
		return nil
	}
	return l
}

// split parses what follows the leading flags.
func (l *runLine) split(f *pflag.FlagSet, args []string) error {
	l.dashed = f.ArgsLenAtDash() == 0 || slices.Contains(args, "--")
	if f.ArgsLenAtDash() == 0 || len(args) == 0 || f.Changed("adopt") && !l.dashed {
		l.command = args
		return nil
	}
	f.SetInterspersed(l.dashed)
	err := f.Parse(args[1:])
	rest, more := f.Args(), max(0, f.ArgsLenAtDash())
	l.names, l.command = slices.Concat(args[:1], rest[:more]), rest[more:]
	if err != nil {
		l.names = append(l.names, l.command...)
	}
	return l.hint(err)
}

// hint adds the likely cause to an error: a command of flock's form that has a -- of its own.
func (l *runLine) hint(err error) error {
	if err != nil && l.dashed && len(l.names) > 1 {
		return fmt.Errorf("%w; %s", err, dashRule)
	}
	return err
}

// suspects returns the words that may be the rest of a list of masters.
func (l *runLine) suspects() []string {
	if l.dashed {
		return l.names
	}
	return slices.Concat(l.names, l.command[:1])
}

// incomplete returns the error for a line with no name or no command.
func (l *runLine) incomplete() error {
	if !l.dashed && len(l.names) == 1 && strings.Trim(l.names[0], "0123456789") == "" {
		return usage("a lock is a name on the masters, not a file descriptor as in flock: give a name and a command, or see redfence acquire")
	}
	return usage("a lock name and a command are needed: redfence run [flags] NAME... -- COMMAND [ARG...]")
}
