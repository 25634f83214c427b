package master

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

// A VM runs one script, on any master. It keeps nothing from call to call but
// memory, and serves one goroutine.
type VM struct {
	state      *lua.LState
	script     *lua.LFunction
	keys, argv *lua.LTable
	statuses   map[string]*lua.LTable
	patterns   patterns

	master *Master
	gap    gap
}

// A ServerError is an error reply to a whole script call.
type ServerError string

func (e ServerError) Error() string { return string(e) }

// NewVM compiles a script.
func NewVM(source string) (*VM, error) {
	vm := &VM{state: lua.NewState(lua.Options{SkipOpenLibs: true}), statuses: map[string]*lua.LTable{}, patterns: patterns{}}
	vm.keys, vm.argv = vm.list(1), vm.list(64)
	vm.openLibraries()
	var err error
	vm.script, err = vm.state.Load(strings.NewReader(source), "user_script")
	return vm, err
}

// Eval runs a call as go-redis takes it, from "evalsha" on, and replies in
// go-redis's shapes. An error that is no [ServerError] means that the script
// needs something which the simulated master lacks.
func (vm *VM) Eval(m *Master, call []any) (any, error) {
	vm.master, vm.gap = m, ""
	keys := 3 + call[2].(int)
	fill(vm.keys, call[3:keys])
	fill(vm.argv, call[keys:])
	vm.state.Push(vm.script)
	err := vm.state.PCall(0, 1, nil)
	if vm.gap != "" {
		vm.state.SetTop(0)
		return nil, fmt.Errorf("the simulated master lacks %s", vm.gap)
	}
	if failure, ok := errors.AsType[*lua.ApiError](err); ok {
		return nil, ServerError(failure.Object.String())
	}
	reply := toReply(vm.state.Get(-1))
	vm.state.Pop(1)
	if failure, ok := reply.(ServerError); ok {
		return nil, failure
	}
	return reply, nil
}

func fill(list *lua.LTable, values []any) {
	for i, v := range values {
		list.RawSetInt(i+1, toArgument(v))
	}
	for n := list.Len(); n > len(values); n-- {
		list.Remove(n) // nils left at the end would slow each later Len
	}
}

func toArgument(v any) lua.LValue {
	switch v := v.(type) {
	case string:
		return lua.LString(v)
	case int:
		return numeral(int64(v))
	case int64:
		return numeral(v)
	case uint64:
		return lua.LString(strconv.FormatUint(v, 10))
	}
	panic(fmt.Sprintf("an argument of type %T", v))
}

func toReply(v lua.LValue) any {
	switch v := v.(type) {
	case lua.LString:
		return string(v)
	case lua.LNumber:
		return int64(v)
	case lua.LBool:
		if v {
			return int64(1)
		}
	case *lua.LTable:
		if failure, ok := v.RawGetString("err").(lua.LString); ok {
			return ServerError(failure)
		}
		if status, ok := v.RawGetString("ok").(lua.LString); ok {
			return string(status)
		}
		list := make([]any, 0, v.Len())
		for i := 1; v.RawGetInt(i) != lua.LNil; i++ {
			list = append(list, toReply(v.RawGetInt(i)))
		}
		return list
	}
	return nil
}

// run runs the command that is on the stack.
func (vm *VM) run() (reply lua.LValue, failure refusal) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case refusal:
			failure = cause
		case gap:
			vm.gap, failure = cause, refusal(cause)
		default:
			panic(cause)
		}
	}()
	name := text(vm.state.Get(1))
	c, ok := commands[name]
	if !ok {
		panic(gap(name))
	}
	if c.writes && vm.master.replica {
		return nil, errReadOnly
	}
	return c.run(vm.master, args{vm, vm.state.GetTop() - 1}), ""
}

// call is redis.call.
func (vm *VM) call(state *lua.LState) int {
	reply, failure := vm.run()
	if failure != "" {
		state.Error(lua.LString(failure), 0)
	}
	state.Push(reply)
	return 1
}

// pcall is redis.pcall.
func (vm *VM) pcall(state *lua.LState) int {
	reply, failure := vm.run()
	if failure != "" {
		reply = vm.tagged("err", string(failure))
	}
	state.Push(reply)
	return 1
}

func (vm *VM) tagged(tag, message string) *lua.LTable {
	t := vm.state.CreateTable(0, 1)
	t.RawSetString(tag, lua.LString(message))
	return t
}

func (vm *VM) status(message string) *lua.LTable {
	t := vm.statuses[message]
	if t == nil {
		t = vm.tagged("ok", message)
		vm.statuses[message] = t
	}
	return t
}

func (vm *VM) list(size int) *lua.LTable { return vm.state.CreateTable(size, 0) }

func (vm *VM) names(items []item) *lua.LTable {
	list := vm.list(len(items))
	for _, it := range items {
		list.Append(lua.LString(it.name))
	}
	return list
}

func (vm *VM) pairs(items []item) *lua.LTable {
	list := vm.list(2 * len(items))
	for _, it := range items {
		list.Append(lua.LString(it.name))
		list.Append(it.value)
	}
	return list
}
