package main

import (
	"strings"

	"github.com/spf13/pflag"

	"github.com/redfence/redfence/internal/masterlist"
)

// mastersFlags is a list of masters, given as text or in a file.
type mastersFlags struct {
	name string
	text []string
	file string
}

func (m *mastersFlags) define(f *pflag.FlagSet, name, help string) {
	m.name = name
	f.StringArrayVar(&m.text, name, nil, help)
	f.StringVar(&m.file, name+"-file", "", "`file` with the list for --"+name)
}

func (m *mastersFlags) given() bool { return m.text != nil || m.file != "" }

func (m *mastersFlags) read() (addrs []string, err error) {
	switch {
	case m.file == "":
		if addrs, err = masterlist.Parse(strings.Join(m.text, " ")); err != nil {
			return nil, usage("--%s: %w", m.name, err)
		}
	case m.text == nil:
		if addrs, err = masterlist.ReadFile(m.file); err != nil {
			return nil, usage("--%s-file: %w", m.name, err)
		}
	default:
		return nil, usage("both --%[1]s and --%[1]s-file are set, or both their variables: keep one", m.name)
	}
	return addrs, nil
}

// checkNames catches a list that the shell has split at a space. Its rest would
// be taken for lock names, which are stored and shown, passwords and all.
func (m *mastersFlags) checkNames(names []string) error {
	if m.text == nil || len(names) == 0 {
		return nil
	}
	if scheme, _, isURL := strings.Cut(names[0], "://"); isURL && strings.HasPrefix(scheme, "redis") ||
		strings.HasSuffix(m.text[len(m.text)-1], ",") && strings.Contains(names[0], ":") {
		return usage("the first lock name looks like a master: put quotes around a --masters list that has spaces")
	}
	return nil
}
