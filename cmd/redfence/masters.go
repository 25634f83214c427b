package main

import (
	"net"
	"regexp"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/redfence/redfence/internal/transport/masterlist"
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

var masterURL = regexp.MustCompile(`(?i)(rediss?(\+\w+)?|unix)://[^\s"]*`)

// checkNames catches a list that the shell has split at a space. Its rest would
// be taken for lock names, which are stored and shown, passwords and all.
func (m *mastersFlags) checkNames(names []string) error {
	if m.text == nil {
		return nil
	}
	last := m.text[len(m.text)-1]
	host, port, _ := net.SplitHostPort(last)
	for _, name := range names {
		otherHost, otherPort, err := net.SplitHostPort(strings.TrimRight(name, ",;"))
		if err == nil {
			_, err = strconv.ParseUint(otherPort, 10, 16)
		}
		continues := strings.TrimRight(last, ",;") != last || len(names) > 1 && port != "" && (otherHost == host || otherPort == port)
		if at := masterURL.FindStringIndex(name); at != nil && at[0] == 0 || err == nil && continues {
			return usage("a lock name looks like a master: put quotes around a --masters list that has spaces, or use REDFENCE_MASTERS")
		}
	}
	return nil
}
