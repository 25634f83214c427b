package master

import (
	"math"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// openLibraries gives the script its globals. Where gopher-lua's function is
// slow or differs from the server's, one from here takes its place.
func (vm *VM) openLibraries() {
	state := vm.state
	for _, open := range []lua.LGFunction{lua.OpenBase, lua.OpenTable, lua.OpenString, lua.OpenMath} {
		state.Push(state.NewFunction(open))
		state.Call(0, 0)
	}
	globals := state.G.Global
	state.SetFuncs(globals, map[string]lua.LGFunction{"tonumber": toNumber})
	state.SetFuncs(state.GetGlobal("string").(*lua.LTable), map[string]lua.LGFunction{
		"find": vm.patterns.find, "match": vm.patterns.match, "format": format,
	})
	state.SetGlobal("KEYS", vm.keys)
	state.SetGlobal("ARGV", vm.argv)
	state.SetGlobal("redis", state.SetFuncs(state.NewTable(), map[string]lua.LGFunction{
		"call": vm.call, "pcall": vm.pcall,
		"error_reply": func(state *lua.LState) int {
			state.Push(vm.tagged("err", state.CheckString(1)))
			return 1
		},
	}))
	// The server forbids these too, and so no call can leave anything for the next.
	unknown := func(state *lua.LState) int {
		state.RaiseError("Script attempted to access nonexistent global variable '%s'", state.Get(2))
		return 0
	}
	state.SetMetatable(globals, state.SetFuncs(state.NewTable(), map[string]lua.LGFunction{"__index": unknown, "__newindex": unknown}))
}

func toNumber(state *lua.LState) int {
	result := state.Get(1)
	switch v := result.(type) {
	case lua.LNumber:
	case lua.LString:
		result = parseNumber(string(v), state.OptInt(2, 10))
	default:
		result = lua.LNil
	}
	state.Push(result)
	return 1
}

func parseNumber(s string, base int) lua.LValue {
	if n, err := strconv.ParseInt(s, base, 64); err == nil {
		return number(int(n))
	}
	if n, err := strconv.ParseFloat(strings.TrimSpace(s), 64); err == nil && base == 10 {
		return lua.LNumber(n)
	}
	return lua.LNil
}

// format is string.format, with no flags.
func format(state *lua.LState) int {
	layout, out := state.CheckString(1), make([]byte, 0, 64)
	for arg := 2; ; arg++ {
		before, rest, found := strings.Cut(layout, "%")
		if out = append(out, before...); !found {
			break
		}
		end := strings.IndexAny(rest, "dfsx") + 1
		switch verb := rest[:end]; verb {
		case "s":
			out = append(out, state.CheckString(arg)...)
		case "d":
			out = strconv.AppendInt(out, int64(state.CheckNumber(arg)), 10)
		case "x":
			out = strconv.AppendInt(out, int64(state.CheckNumber(arg)), 16)
		case ".0f":
			out = append(out, formatNumber(math.RoundToEven(float64(state.CheckNumber(arg))))...)
		default:
			state.RaiseError("the simulated master lacks the format %%%s", verb)
		}
		layout = rest[end:]
	}
	state.Push(lua.LString(out))
	return 1
}

// formatNumber writes a number as the server does for a command's argument.
func formatNumber(n float64) string {
	if n == math.Trunc(n) && math.Abs(n) < 1e17 {
		return strconv.FormatInt(int64(n), 10)
	}
	return strconv.FormatFloat(n, 'g', 17, 64)
}

// Small numbers are boxed once.
var numbers, numerals = func() (numbers, numerals [4096]lua.LValue) {
	for i := range numbers {
		numbers[i], numerals[i] = lua.LNumber(i), lua.LString(strconv.Itoa(i))
	}
	return numbers, numerals
}()

func number(n int) lua.LValue {
	if 0 <= n && n < len(numbers) {
		return numbers[n]
	}
	return lua.LNumber(n)
}

func numeral(n int64) lua.LValue {
	if 0 <= n && n < int64(len(numerals)) {
		return numerals[n]
	}
	return lua.LString(strconv.FormatInt(n, 10))
}
