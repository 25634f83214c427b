package redisfence_test

import (
	"context"
	"errors"
	"net"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/fencing/redisfence"
	"github.com/redfence/redfence/internal/testkit/fencetest"
	"github.com/redfence/redfence/internal/testkit/testbed"
)

const patience = time.Minute

type store struct{ *redisfence.Guard }

func (s store) Read(ctx context.Context, key string, token fencing.Token) (string, error) {
	return orEmpty(s.Get(ctx, key, token))
}

func (s store) ReadShared(ctx context.Context, key string, token fencing.Token) (string, error) {
	return orEmpty(s.GetShared(ctx, key, token))
}

func (s store) Write(ctx context.Context, key string, token fencing.Token, value string) error {
	return s.Set(ctx, key, token, []byte(value))
}

func orEmpty(value []byte, err error) (string, error) {
	if errors.Is(err, redis.Nil) {
		return "", nil
	}
	return string(value), err
}

func key(t *testing.T, client redis.UniversalClient, name string) fencetest.Resource {
	return fencetest.Resource{T: t, Store: store{redisfence.New(client)}, Name: name}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func startServer(t *testing.T, args ...string) *redis.Client {
	t.Helper()
	group, err := testbed.StartProcesses(1, testbed.Config{Args: args})
	must(t, err)
	client := redis.NewClient(&redis.Options{Addr: group[0].Addr(), ReadTimeout: patience})
	t.Cleanup(func() { must(t, errors.Join(client.Close(), group.Close())) })
	return client
}

// startCluster shares the slots out among three nodes.
func startCluster(t *testing.T) *redis.ClusterClient {
	t.Helper()
	const size, slots = 3, 16384
	ctx := t.Context()
	var nodes []*redis.Client
	for i := range size {
		bus, err := testbed.ReservePort()
		must(t, err)
		t.Cleanup(func() { must(t, bus.Close()) })
		node := startServer(t, "--cluster-enabled", "yes", "--cluster-port", strconv.Itoa(bus.Number))
		must(t, node.ClusterAddSlotsRange(ctx, i*slots/size, (i+1)*slots/size-1).Err())
		host, port, err := net.SplitHostPort(node.Options().Addr)
		must(t, err)
		for _, earlier := range nodes {
			must(t, earlier.Do(ctx, "CLUSTER", "MEET", host, port, bus.Number).Err())
		}
		nodes = append(nodes, node)
	}
	deadline := time.Now().Add(patience)
	for _, node := range nodes {
		for !strings.Contains(node.ClusterInfo(ctx).Val(), "cluster_state:ok") {
			if time.Now().After(deadline) {
				t.Fatal("the cluster did not form:", node.ClusterInfo(ctx))
			}
			time.Sleep(20 * time.Millisecond)
		}
	}
	client := redis.NewClusterClient(&redis.ClusterOptions{Addrs: []string{nodes[0].Options().Addr}, ReadTimeout: patience})
	t.Cleanup(func() { must(t, client.Close()) })
	return client
}

func TestContract(t *testing.T) {
	t.Parallel()
	fencetest.Contract(t, store{redisfence.New(startServer(t))})
}

func TestContractOnACluster(t *testing.T) {
	t.Parallel()
	client := startCluster(t)
	fencetest.Contract(t, store{redisfence.New(client)})

	t.Run("ScriptWithSeveralKeys", func(t *testing.T) {
		script := redisfence.NewScript(`return redis.call('MSET', KEYS[1], 1, KEYS[2], 2)`)
		for _, resource := range []string{"order:7", "{order:7}", "lock:{order:7}"} {
			must(t, redisfence.New(client).Do(t.Context(), resource, 1, script, []string{"{order:7}:lines", "{order:7}:total"}).Err())
		}
	})
}

func TestLostUpdate(t *testing.T) {
	t.Parallel()
	client := startServer(t)
	fencetest.LostUpdate(t, store{redisfence.New(client)}, fencetest.Unguarded{
		Get: func(ctx context.Context, key string) (string, error) { return orEmpty(client.Get(ctx, key).Bytes()) },
		Set: func(ctx context.Context, key, value string) error { return client.Set(ctx, key, value, 0).Err() },
	})
}
