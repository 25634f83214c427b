package doctor

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/redfence/redfence/cmd/redfence/internal/admin"
	"github.com/redfence/redfence/internal/wire"
)

// maxSkew is far above what time synchronisation leaves.
const maxSkew = time.Second

const otherServer = "change that, or list another server: docs/deployments.md says which work"

var writeFixes = map[string]string{
	"OOM":        "raise maxmemory, or move other data off this server",
	"NOREPLICAS": "bring its replicas back, or lower min-replicas-to-write",
	"MISCONF":    "mend the disk that it fails to save to, or turn persistence off",
}

// An exam collects the findings about one master.
type exam struct {
	facts
	admin.Settings
	findings  []Finding
	unchecked []string
}

func checkMaster(f facts, size int, settings admin.Settings) []Finding {
	e := &exam{facts: f, Settings: settings}
	switch {
	case wire.IsFinal(wire.AfterEntry(f.failure)):
		e.add(Unsafe, "server", "cannot serve the lock: "+f.failure.Error(), otherServer)
	case wire.IsFinal(f.failure):
		e.add(Unsafe, "acl", "refuses this client: "+f.failure.Error(), "put the right user and password into the master's URL")
	case f.failure != nil:
		e.add(Warning, "down", "could not check: "+f.failure.Error(), "start the master or correct its address, and run doctor again")
	case f.info["redis_mode"] == "sentinel" || f.info["server_mode"] == "sentinel":
		e.add(Unsafe, "mode", "is a Sentinel, not a master", "list it as redis+sentinel://host:port?master_name=NAME")
	default:
		e.checkServer()
		e.checkRights()
		e.checkPersistence()
		e.checkState(size)
		e.checkService()
	}
	if e.unchecked != nil {
		e.add(Warning, "unchecked", "could not check "+strings.Join(e.unchecked, ", "),
			"run doctor as a user who may run INFO and CONFIG GET, or look at the server's settings")
	}
	return e.findings
}

func (e *exam) add(level Level, check, problem, fix string) {
	e.findings = append(e.findings, Finding{Level: level, Check: check, Problem: problem, Fix: fix})
}

// setting returns a value, or notes that the master did not tell it.
func (e *exam) setting(from map[string]string, key string) (string, bool) {
	value, ok := from[key]
	if !ok {
		e.unchecked = append(e.unchecked, key)
	}
	return value, ok
}

func (e *exam) checkServer() {
	if version, ok := e.setting(e.info, "redis_version"); ok {
		var major, minor int
		if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err == nil && (major < 6 || major == 6 && minor < 2) {
			e.add(Unsafe, "version", "runs Redis "+version, "upgrade to Redis 6.2 or newer, or to Valkey")
		}
	}
	if role, ok := e.setting(e.info, "role"); ok && role != "master" || e.unwritable == "READONLY" {
		e.add(Unsafe, "replica", "is a replica, so it is not independent and cannot vote", "list a server that replicates no other, or run REPLICAOF NO ONE")
	} else if e.unwritable != "" {
		e.add(Unsafe, "writes", "refuses writes with "+e.unwritable+", so it cannot vote", writeFixes[e.unwritable])
	}
	if policy, ok := e.setting(e.info, "maxmemory_policy"); ok && policy != "noeviction" {
		e.add(Unsafe, "eviction", "has maxmemory-policy "+policy+", which can evict a lock that is held",
			"CONFIG SET maxmemory-policy noeviction, and the same in its configuration file")
	}
	if e.info["cluster_enabled"] == "1" && !e.cluster {
		e.add(Unsafe, "mode", "is a node of a Redis Cluster", `list the cluster once, as redis+cluster://host:port, with a --prefix such as "{locks}"`)
	}
	if skew := e.skew.Round(time.Second); e.skew.Abs() > maxSkew {
		e.add(Warning, "clock", fmt.Sprintf("has a clock that differs from this machine's by %v; a step to correct it would shorten or lengthen leases", skew),
			"synchronise the clocks by slewing, or step this one while its master is stopped")
	}
}

// checkPersistence has nothing to ask unless the clients trust it.
func (e *exam) checkPersistence() {
	if !e.TrustPersistence {
		return
	}
	if e.sentinel || e.cluster {
		e.add(Unsafe, "persistence", "can fail over to a replica with older data, though persistence is trusted", "drop --trust-persistence")
	}
	if replicas := e.info["connected_slaves"]; replicas != "" && replicas != "0" {
		e.add(Unsafe, "persistence", "has a replica, which can be promoted with older data, though persistence is trusted",
			"detach the replica, or drop --trust-persistence")
	}
	var wrong []string
	if on, ok := e.setting(e.info, "aof_enabled"); ok && on != "1" {
		wrong = append(wrong, "appendonly no")
	}
	if when, ok := e.setting(e.config, "appendfsync"); ok && when != "always" {
		wrong = append(wrong, "appendfsync "+when)
	}
	if e.config["no-appendfsync-on-rewrite"] == "yes" {
		wrong = append(wrong, "no-appendfsync-on-rewrite yes")
	}
	if wrong != nil {
		e.add(Unsafe, "persistence", "has "+strings.Join(wrong, " and ")+", so it can forget a vote, though persistence is trusted",
			"set appendonly yes, appendfsync always and no-appendfsync-on-rewrite no, or drop --trust-persistence")
	}
}

// checkService reports a refusal by the lock's script that nothing above has explained.
func (e *exam) checkService() {
	switch {
	case e.refusal == nil || slices.ContainsFunc(e.findings, func(f Finding) bool { return f.Level == Unsafe }):
	case wire.IsFinal(e.refusal) || errors.Is(e.refusal, wire.ErrDamaged):
		e.add(Unsafe, "server", "cannot serve the lock: "+e.refusal.Error(), otherServer)
	default:
		e.add(Warning, "down", "cannot vote now: "+e.refusal.Error(), "run doctor again in a moment")
	}
}
