package doctor

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
)

// checkGroup returns the findings that concern several masters together.
func checkGroup(all []facts) []Finding {
	findings := []Finding{}
	for _, twins := range sharing(all, func(f facts) string { return cmp.Or(f.info["run_id"], f.state["id"], f.name) }) {
		findings = append(findings, Finding{Unsafe, "duplicate", twins,
			"are one server, listed more than once", "list each server once; another database of it is not another master"})
	}
	for _, neighbours := range sharing(all, hostOf) {
		findings = append(findings, Finding{Warning, "host", neighbours,
			"share a host, so they fail together", "give each master a machine of its own"})
	}
	if n := len(all); n%2 == 0 {
		findings = append(findings, Finding{Warning, "even", []string{},
			fmt.Sprintf("%d masters survive no more failures than %d", n, n-1), "change to an odd number with redfence regroup"})
	}
	return findings
}

// sharing returns the names of each set of masters that have the same key, unless it is empty.
func sharing(all []facts, keyOf func(facts) string) (sets [][]string) {
	byKey := map[string][]string{}
	for _, f := range all {
		byKey[keyOf(f)] = append(byKey[keyOf(f)], f.name)
	}
	for _, f := range all {
		if key := keyOf(f); key != "" && len(byKey[key]) > 1 {
			sets = append(sets, byKey[key])
			delete(byKey, key)
		}
	}
	return sets
}

// hostOf returns "" where the address does not tell which host serves.
func hostOf(f facts) string {
	if f.sentinel || f.cluster {
		return ""
	}
	host, _, err := net.SplitHostPort(f.name)
	if ip, _ := netip.ParseAddr(host); err != nil || ip.IsLoopback() { // an error means a Unix socket
		return "localhost"
	}
	return host
}
