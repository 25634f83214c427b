// Package flagtest holds the manual and a program's flags to each other.
package flagtest

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/redfence/redfence/internal/testkit/manual"
)

var (
	flagWord = regexp.MustCompile(`^(--[a-z][a-z0-9-]*|-[a-zA-Z])(=|$)`)
	nameWord = regexp.MustCompile(`^[a-z]+$`)
	comment  = regexp.MustCompile(`(^|\s)#.*`)
	// What follows one of these is another command.
	separator = regexp.MustCompile(`[|&;()]| -- `)
)

// Check fails if the pages show a command or flag that the program lacks, or
// leave one out. A flag belongs to the command that it follows, as in
// "redfence run -n" or "run -n". One that stands alone counts only on the pages
// that owns accepts. It belongs to the commands that its section is named for,
// as in "acquire and release", and otherwise may be any command's.
func Check(t *testing.T, program *cobra.Command, pages []manual.Page, owns func(manual.Page) bool) {
	program.InitDefaultHelpFlag()
	program.InitDefaultVersionFlag()
	program.InitDefaultCompletionCmd()
	c := checker{t, program, map[*cobra.Command]bool{program: true}, map[*pflag.Flag]bool{}, map[string]bool{}}
	for _, page := range pages {
		for _, span := range page.Spans {
			c.commandLine(span)
			if owns(page) {
				c.fragment(span)
			}
		}
		for _, block := range page.Blocks {
			if block.Language == "sh" || block.Language == "console" {
				c.script(block)
			}
		}
	}
	for _, cmd := range c.all() {
		c.demandShown(cmd)
	}
}

type checker struct {
	t        *testing.T
	program  *cobra.Command
	commands map[*cobra.Command]bool // those that the pages show
	flags    map[*pflag.Flag]bool    // the same
	spelled  map[string]bool         // and under which of their names
}

func (c checker) all() []*cobra.Command {
	return slices.Concat([]*cobra.Command{c.program}, c.program.Commands())
}

func (c checker) subcommand(name string) *cobra.Command {
	for _, cmd := range c.program.Commands() {
		if cmd.Name() == name {
			return cmd
		}
	}
	return nil
}

func (c checker) script(block manual.Block) {
	line := block.Text
	for line.Body = range strings.Lines(block.Body) {
		if block.Language == "sh" || strings.HasPrefix(line.Body, "$ ") {
			c.commandLine(line)
		}
		line.Line++
	}
}

// commandLine checks each call of the program in a line of shell.
func (c checker) commandLine(line manual.Text) {
	for _, call := range separator.Split(comment.ReplaceAllString(line.Body, ""), -1) {
		words := strings.Fields(strings.TrimPrefix(strings.TrimPrefix(call, "$ "), "go run "))
		if len(words) < 2 || !strings.HasSuffix("/"+words[0], "/"+c.program.Name()) {
			continue
		}
		cmd := c.program
		if nameWord.MatchString(words[1]) {
			if cmd = c.subcommand(words[1]); cmd == nil {
				c.t.Errorf("%s: %s has no command %s", line.Where(), c.program.Name(), words[1])
				continue
			}
		}
		c.show(line, words, cmd)
	}
}

// fragment checks a span that starts with a subcommand or a flag.
func (c checker) fragment(span manual.Text) {
	words := strings.Fields(separator.Split(span.Body, 2)[0])
	if len(words) == 0 {
		return
	}
	if cmd := c.subcommand(words[0]); cmd != nil {
		c.show(span, words, cmd)
		return
	}
	if !flagWord.MatchString(words[0]) {
		return
	}
	var named []*cobra.Command
	for name := range strings.SplitSeq(span.Section, " and ") {
		if cmd := c.subcommand(name); cmd != nil {
			named = append(named, cmd)
		}
	}
	if len(named) == 0 {
		has := func(cmd *cobra.Command) bool { return lookup(cmd, words[0]) != nil }
		if !has(c.program) && slices.ContainsFunc(c.all(), has) {
			return // no error, but it does not tell the reader whose flag it is
		}
		named = append(named, c.program)
	}
	c.show(span, words, named...)
}

// show notes the flags among words, each of which one of the commands must have.
func (c checker) show(at manual.Text, words []string, commands ...*cobra.Command) {
	for _, cmd := range commands {
		c.commands[cmd] = true
	}
	for _, word := range words {
		match := flagWord.FindStringSubmatch(word)
		if match == nil {
			continue
		}
		found := false
		for _, cmd := range commands {
			if flag := lookup(cmd, word); flag != nil {
				found, c.flags[flag], c.spelled[flag.Name+match[1]] = true, true, true
			}
		}
		if !found {
			c.t.Errorf("%s: %s has no flag %s", at.Where(), commands[0].CommandPath(), match[1])
		}
	}
}

func lookup(cmd *cobra.Command, word string) *pflag.Flag {
	cmd.InitDefaultHelpFlag() // which also brings in the inherited flags
	word, _, _ = strings.Cut(word, "=")
	if name, long := strings.CutPrefix(word, "--"); long {
		return cmd.Flags().Lookup(name)
	}
	return cmd.Flags().ShorthandLookup(word[1:])
}

func (c checker) demandShown(cmd *cobra.Command) {
	if cmd.Hidden {
		return
	}
	if !c.commands[cmd] {
		c.t.Errorf("the manual leaves out %s", cmd.CommandPath())
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		switch {
		case flag.Hidden || flag.Annotations[cobra.FlagSetByCobraAnnotation] != nil:
		case !c.flags[flag] || !c.spelled[flag.Name+"--"+flag.Name]:
			c.t.Errorf("the manual leaves out %s --%s", cmd.CommandPath(), flag.Name)
		case flag.Shorthand != "" && !c.spelled[flag.Name+"-"+flag.Shorthand]:
			c.t.Errorf("the manual leaves out %s -%s", cmd.CommandPath(), flag.Shorthand)
		}
	})
}
