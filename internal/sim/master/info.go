package master

import (
	"fmt"
	"strings"

	lua "github.com/yuin/gopher-lua"
)

func (m *Master) infoCommand(a args) lua.LValue {
	switch a.n {
	case 0:
		return m.section("default")
	case 1:
		return m.section(a.text(0))
	}
	panic(gap("INFO with several sections"))
}

// Info returns one section of INFO.
func (m *Master) Info(section string) string { return text(m.section(section)) }

// infoCache keeps INFO's sections for a second, since every script call reads some.
type infoCache struct {
	uptime   int64
	sections map[string]lua.LValue
}

func (m *Master) section(name string) lua.LValue {
	if uptime := m.Now/1e6 - m.started/1e6; m.info.sections == nil || uptime != m.info.uptime {
		m.info = infoCache{uptime, make(map[string]lua.LValue)}
	}
	s, ok := m.info.sections[name]
	if !ok {
		s = m.describe(name)
		m.info.sections[name] = s
	}
	return s
}

func (m *Master) describe(section string) lua.LValue {
	var s string
	switch section {
	case "default":
		s = strings.Join([]string{m.Info("server"), m.Info("memory"), m.Info("stats"), m.Info("replication")}, "\r\n")
	case "server":
		s = fmt.Sprintf("# Server\r\nredis_version:7.0.15\r\nredis_mode:standalone\r\nrun_id:%016x%024d\r\nuptime_in_seconds:%d\r\n", m.id, 0, m.info.uptime)
	case "replication":
		role := "master"
		if m.replica {
			role = "slave"
		}
		s = fmt.Sprintf("# Replication\r\nrole:%s\r\nconnected_slaves:0\r\nmaster_replid:%040x\r\nmaster_replid2:%040x\r\n", role, m.replID, m.replID2)
	case "commandstats":
		if s = "# Commandstats\r\n"; m.replicaOfs > 0 {
			s += fmt.Sprintf("cmdstat_replicaof:calls=%d,usec=1,usec_per_call=1.00,rejected_calls=0,failed_calls=0\r\n", m.replicaOfs)
		}
	case "memory":
		policy := "noeviction"
		if m.MaxMemory > 0 {
			policy = "volatile-lru"
		}
		s = fmt.Sprintf("# Memory\r\nmaxmemory:%d\r\nmaxmemory_policy:%s\r\n", m.MaxMemory, policy)
	case "stats":
		s = fmt.Sprintf("# Stats\r\nevicted_keys:%d\r\n", m.evicted)
	default:
		panic(gap("INFO " + section))
	}
	return lua.LString(s)
}
