package protocol

import (
	"errors"
	"slices"
	"strings"

	"github.com/redfence/redfence/internal/wire"
)

// A scan reads one master's keys that look like locks, a page at a time.
type scan struct {
	op
	master  int
	entries []wire.Entry
	sound   func(wire.Reply) error // of each page
	process string
	then    func() // err says how it ended
}

func (s *scan) read(cursor string) {
	s.round = s.c.newRound(replies.complete, func(rs replies) {
		page := rs[s.master]
		err := page.Err
		if err == nil && s.sound != nil {
			// A cursor means nothing to another process, even to one that kept its data and its mark.
			if err = s.sound(page); cursor != wire.FirstPage && (s.process == "" || s.process != page.Detail.Process) {
				err = errAnotherAdmit
			}
		}
		if err == nil && cursor != wire.FirstPage && page.Detail.Value == cursor {
			err = errors.New("sent the same page of a scan twice")
		}
		if err == nil {
			s.entries, s.process = append(s.entries, page.Detail.Entries...), page.Detail.Process
		}
		if err != nil || page.Detail.Value == wire.FirstPage {
			s.end(err)
		} else {
			s.read(page.Detail.Value)
		}
	}).ask(only(s.master), wire.Scan(cursor, s.c.Prefix))
}

func (s *scan) end(err error) {
	s.finish(err)
	s.then()
}

// A List is an operator's call for the names that may be held.
type List struct {
	op
	Names []string // sorted

	scans []*scan
}

// List finds every lock that a majority holds, since any other majority has one of its keys.
func (c *Client) List(caller Caller) *List {
	l := &List{op: op{c: c, caller: caller}}
	l.withVoters(func() {
		for i := range c.Addrs {
			l.scans = append(l.scans, &scan{op: op{c: c}, master: i, then: l.gather})
			l.scans[i].read(wire.FirstPage)
		}
	}, l.finish)
	return l
}

func (l *List) gather() {
	if l.over || slices.ContainsFunc(l.scans, func(s *scan) bool { return !s.over }) {
		return
	}
	rs := make(replies, len(l.scans))
	for i, s := range l.scans {
		if rs[i].Status = wire.OK; s.err != nil {
			rs[i] = wire.Failure(s.err)
		}
		for _, e := range s.entries {
			if _, ok := wire.ParseValue(e.Value); ok {
				l.Names = append(l.Names, strings.TrimPrefix(e.Key, l.c.Prefix))
			}
		}
	}
	slices.Sort(l.Names)
	if l.Names = slices.Compact(l.Names); rs.count(wire.OK) < l.c.majority {
		l.finish(l.c.noQuorum(rs))
	} else {
		l.finish(nil)
	}
}
