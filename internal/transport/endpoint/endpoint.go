// Package endpoint turns the addresses that users write into go-redis clients.
// No error or name that it returns holds a password.
package endpoint

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/redis/go-redis/v9"
)

// Config holds what all of a group's connections share.
type Config struct {
	Timeout time.Duration
	TLS     *tls.Config // for host:port and the rediss schemes; may be nil
}

// An Endpoint is a parsed address of one master.
type Endpoint struct {
	// Name identifies the master in messages.
	Name string

	// Exactly one is set.
	single   *redis.Options
	sentinel *redis.FailoverOptions
	cluster  *redis.ClusterOptions
	bare     bool // written without a scheme
}

const forms = "write host:port, or a URL that starts with redis://, rediss://, unix://, redis+sentinel:// or redis+cluster://"

// ParseAll parses a list of addresses, and passes over empty entries.
func ParseAll(addresses []string) ([]Endpoint, error) {
	var endpoints []Endpoint
	for _, address := range addresses {
		if address = strings.TrimSpace(address); address == "" {
			continue
		}
		e, err := parse(address)
		if err != nil {
			return nil, fmt.Errorf("master %d in the list: %w", len(endpoints)+1, err)
		}
		endpoints = append(endpoints, e)
	}
	return endpoints, nil
}

// Names returns the endpoints' names.
func Names(endpoints []Endpoint) []string {
	names := make([]string, len(endpoints))
	for i, e := range endpoints {
		names[i] = e.Name
	}
	return names
}

// IsCluster reports whether the master is a Redis Cluster.
func (e Endpoint) IsCluster() bool { return e.cluster != nil }

func parse(address string) (Endpoint, error) {
	if strings.ContainsFunc(address, unicode.IsControl) {
		return Endpoint{}, errors.New("the address holds a control character")
	}
	scheme, rest, found := strings.Cut(address, "://")
	if !found {
		if strings.Contains(address, "@") {
			return Endpoint{}, errors.New("a password needs a URL, such as redis://user:password@host:port")
		}
		if err := checkHostPort(address); err != nil {
			return Endpoint{}, err
		}
		return Endpoint{Name: strings.ToLower(address), single: &redis.Options{Addr: address}, bare: true}, nil
	}

	scheme, kind, _ := strings.Cut(strings.ToLower(scheme), "+")
	known := scheme == "unix" && kind == "" ||
		(scheme == "redis" || scheme == "rediss") && (kind == "" || kind == "sentinel" || kind == "cluster")
	if !known {
		return Endpoint{}, errors.New("unknown scheme: " + forms)
	}
	// The parsers quote their input, so theirs are passed on only once the
	// password is known to stand apart from the rest.
	address = scheme + "://" + rest
	u, err := url.Parse(address)
	if err != nil || strings.Contains(u.EscapedPath()+u.RawQuery+u.Fragment, "@") && (scheme != "unix" || u.Host != "") {
		return Endpoint{}, errors.New("the URL is malformed: check the port, and percent-encode characters such as / ? # @ % , and spaces in a password")
	}
	if scheme != "unix" && u.Hostname() == "" {
		return Endpoint{}, errors.New("the URL names no host")
	}
	return parseURL(kind, address)
}

func parseURL(kind, address string) (e Endpoint, err error) {
	switch kind {
	case "sentinel":
		if e.sentinel, err = redis.ParseFailoverURL(address); err != nil {
			return e, err
		}
		if e.sentinel.MasterName == "" {
			return e, errors.New("a Sentinel URL needs ?master_name=NAME")
		}
		if o := e.sentinel; o.RouteRandomly || o.RouteByLatency || o.ReplicaOnly {
			return e, errors.New("only a primary can vote: take route_randomly, route_by_latency and replica_only out of the URL")
		}
		e.Name = strings.ToLower(e.sentinel.SentinelAddrs[0]) + "/" + url.PathEscape(e.sentinel.MasterName)
		return e, checkHostPort(e.sentinel.SentinelAddrs[0])
	case "cluster":
		if e.cluster, err = redis.ParseClusterURL(address); err != nil {
			return e, err
		}
		e.Name = strings.ToLower(e.cluster.Addrs[0])
	default:
		if e.single, err = redis.ParseURL(address); err != nil {
			return e, err
		}
		if e.single.Network == "unix" {
			e.Name = e.single.Addr
			return e, nil
		}
		e.Name = strings.ToLower(e.single.Addr)
	}
	return e, checkHostPort(e.Name)
}

func checkHostPort(address string) error {
	host, port, err := net.SplitHostPort(address)
	if err != nil || host == "" || strings.ContainsAny(host, ",;/ ") {
		return errors.New("not one address: " + forms)
	}
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 {
		return errors.New("the port is not a number from 1 to 65535")
	}
	return nil
}
