package master

import (
	"regexp"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// patterns holds Lua's patterns as regular expressions, since gopher-lua
// compiles one anew at each use. The two agree on ASCII.
type patterns map[string]*regexp.Regexp

// find is string.find.
func (p patterns) find(state *lua.LState) int {
	subject, skipped := subjectOf(state)
	pattern := state.CheckString(2)
	var at []int
	if !lua.LVAsBool(state.Get(4)) {
		at = p.compiled(pattern).FindStringSubmatchIndex(subject)
	} else if i := strings.Index(subject, pattern); i >= 0 {
		at = []int{i, i + len(pattern)}
	}
	if at == nil {
		state.Push(lua.LNil)
		return 1
	}
	state.Push(number(skipped + at[0] + 1))
	state.Push(number(skipped + at[1]))
	return 2 + pushCaptures(state, subject, at[2:])
}

// match is string.match.
func (p patterns) match(state *lua.LState) int {
	subject, _ := subjectOf(state)
	at := p.compiled(state.CheckString(2)).FindStringSubmatchIndex(subject)
	switch {
	case at == nil:
		state.Push(lua.LNil)
		return 1
	case len(at) > 2:
		at = at[2:]
	}
	return pushCaptures(state, subject, at)
}

func subjectOf(state *lua.LState) (subject string, skipped int) {
	subject = state.CheckString(1)
	if skipped = state.OptInt(3, 1) - 1; skipped < -1 {
		skipped += len(subject) + 1
	}
	skipped = min(max(skipped, 0), len(subject))
	return subject[skipped:], skipped
}

func pushCaptures(state *lua.LState, subject string, at []int) int {
	for i := 0; i < len(at); i += 2 {
		state.Push(lua.LString(subject[at[i]:at[i+1]]))
	}
	return len(at) / 2
}

var classes = map[byte]string{'a': "[:alpha:]", 'd': "[:digit:]", 'l': "[:lower:]", 's': "[:space:]", 'S': "[:^space:]", 'w': "[:alnum:]", 'x': "[:xdigit:]"}

func (p patterns) compiled(pattern string) *regexp.Regexp {
	if re := p[pattern]; re != nil {
		return re
	}
	out, inSet := "(?s)", false
	for i := 0; i < len(pattern); i++ {
		switch c := pattern[i]; {
		case c == '%':
			i++
			class, ok := classes[pattern[i]]
			switch {
			case !ok:
				out += `\` + pattern[i:i+1] // an unknown class does not compile
			case inSet:
				out += class
			default:
				out += "[" + class + "]"
			}
		case c == '-' && !inSet:
			out += "*?"
		case strings.IndexByte(`\{}|`, c) >= 0:
			out += `\` + pattern[i:i+1]
		default:
			out += pattern[i : i+1]
			inSet = c == '[' || inSet && c != ']'
		}
	}
	p[pattern] = regexp.MustCompile(out)
	return p[pattern]
}
