package rig

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/redfence/redfence/internal/testkit/testbed"
)

const etcdStartTimeout = 30 * time.Second

// A member is one etcd process, with etcd's default settings.
type member struct {
	client, peer *testbed.Port
	root         string
	cluster      string

	mu  sync.Mutex
	cmd *exec.Cmd // nil while it is down
}

func startEtcd(ctx context.Context) (_ testbed.Group, err error) {
	var group testbed.Group
	defer func() {
		if err != nil {
			err = errors.Join(err, group.Close())
		}
	}()
	var members []*member
	var cluster []string
	for range Size {
		m, err := newMember()
		if err != nil {
			return nil, err
		}
		members, group = append(members, m), append(group, m)
		cluster = append(cluster, m.name()+"=http://"+m.peer.Addr())
	}
	for _, m := range members {
		m.cluster = strings.Join(cluster, ",")
		if err := m.launch(); err != nil {
			return nil, err
		}
	}
	for _, m := range members {
		if err := m.awaitHealth(ctx); err != nil {
			return nil, err
		}
	}
	leader := slices.IndexFunc(members, func(m *member) bool {
		metrics, _ := get(ctx, m.Addr(), "/metrics")
		return sum(metrics, "etcd_server_is_leader") == 1
	})
	if leader < 0 {
		return nil, errors.New("etcd has no leader")
	}
	group[leader], group[Size-1] = group[Size-1], group[leader]
	return group, nil
}

func newMember() (m *member, err error) {
	m = new(member)
	if m.client, err = testbed.ReservePort(); err != nil {
		return nil, err
	}
	if m.peer, err = testbed.ReservePort(); err != nil {
		return nil, errors.Join(err, m.client.Close())
	}
	if m.root, err = os.MkdirTemp("", "redfence-etcd-"); err != nil {
		return nil, errors.Join(err, m.client.Close(), m.peer.Close())
	}
	return m, nil
}

func (m *member) name() string { return fmt.Sprint("m", m.peer.Number) }
func (m *member) dir() string  { return filepath.Join(m.root, "data") }
func (m *member) log() string  { return filepath.Join(m.root, "log") }
func (m *member) Addr() string { return m.client.Addr() }

func (m *member) Start() error {
	if err := m.launch(); err != nil {
		return err
	}
	return m.awaitHealth(context.Background())
}

func (m *member) launch() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.cmd != nil {
		return nil
	}
	log, err := os.Create(m.log())
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()
	client, peer := "http://"+m.client.Addr(), "http://"+m.peer.Addr()
	cmd := exec.Command("etcd", "--name", m.name(), "--data-dir", m.dir(), "--initial-cluster", m.cluster,
		"--listen-client-urls", client, "--advertise-client-urls", client,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer,
		"--logger", "zap", "--log-level", "error")
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, testbed.ChildAttr()
	if err := cmd.Start(); err != nil {
		return err
	}
	m.cmd = cmd
	return nil
}

func (m *member) awaitHealth(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, etcdStartTimeout)
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if health, _ := get(ctx, m.Addr(), "/health"); strings.Contains(health, `"true"`) {
			return nil
		}
	}
	output, _ := os.ReadFile(m.log())
	return fmt.Errorf("etcd on %s is not healthy: %w\n%s", m.Addr(), ctx.Err(), output)
}

func (m *member) Kill() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.cmd != nil {
		_ = m.cmd.Process.Kill() // fails only if it has exited
		_ = m.cmd.Wait()
		m.cmd = nil
	}
	return nil
}

func (m *member) Wipe() error   { return errors.Join(m.Kill(), os.RemoveAll(m.dir())) }
func (m *member) Pause() error  { return m.signal(testbed.Freeze) }
func (m *member) Resume() error { return m.signal(testbed.Thaw) }

func (m *member) signal(send func(*os.Process) error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.cmd == nil {
		return nil
	}
	return send(m.cmd.Process)
}

func (m *member) Close() error {
	return errors.Join(m.Kill(), os.RemoveAll(m.root), m.client.Close(), m.peer.Close())
}

func etcdUsage(ctx context.Context, addrs []string) (Usage, error) {
	var u Usage
	for _, addr := range addrs {
		metrics, err := get(ctx, addr, "/metrics")
		if err != nil {
			return Usage{}, err
		}
		u.Calls += sum(metrics, "grpc_server_msg_received_total")
		u.CPU += sum(metrics, "process_cpu_seconds_total")
	}
	return u, nil
}

// sum adds up a Prometheus metric over its labels.
func sum(metrics, name string) (total float64) {
	for line := range strings.Lines(metrics) {
		if strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{") {
			fields := strings.Fields(line)
			total += number(fields[len(fields)-1])
		}
	}
	return total
}

func get(ctx context.Context, addr, path string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+addr+path, nil)
	if err != nil {
		return "", err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return string(body), err
}
