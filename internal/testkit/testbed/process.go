package testbed

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"time"
)

const startTimeout = 30 * time.Second

// Config holds the settings of a server process.
type Config struct {
	Args []string // more arguments; they override the defaults, which store nothing
	Env  []string // more environment variables
	Port int      // zero picks a free one
}

// A Process is a [Server] that is a real redis-server process.
type Process struct {
	binary string
	config Config
	port   *Port
	root   string

	mu     sync.Mutex
	cmd    *exec.Cmd // nil while the server is down
	exited chan struct{}
}

// NewProcess prepares a server, without starting it.
func NewProcess(config Config) (*Process, error) {
	binary, err := FindBinary()
	if err != nil {
		return nil, err
	}
	port, err := takePort(config.Port)
	if err != nil {
		return nil, err
	}
	root, err := os.MkdirTemp("", "redfence-master-")
	if err != nil {
		return nil, errors.Join(err, port.Close())
	}
	return &Process{binary: binary, config: config, port: port, root: root}, nil
}

// Addr implements [Server].
func (p *Process) Addr() string { return p.port.Addr() }

// Dir returns the folder in which the server stores its data.
func (p *Process) Dir() string { return filepath.Join(p.root, "data") }

// PID returns the server's process id, or zero while it is down.
func (p *Process) PID() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cmd == nil {
		return 0
	}
	return p.cmd.Process.Pid
}

// Start implements [Server].
func (p *Process) Start() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cmd != nil {
		return nil
	}
	if err := os.MkdirAll(p.Dir(), 0o700); err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(p.root, "log"))
	if err != nil {
		return err
	}
	defer func() { _ = log.Close() }()

	args := []string{"--bind", "127.0.0.1", "--port", strconv.Itoa(p.port.Number), "--dir", p.Dir(), "--save", ""}
	cmd := exec.Command(p.binary, append(args, p.config.Args...)...)
	cmd.Env = append(os.Environ(), p.config.Env...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = ChildAttr()
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(exited)
	}()
	p.cmd, p.exited = cmd, exited

	if err := p.awaitAnswer(); err != nil {
		p.kill()
		output, _ := os.ReadFile(log.Name())
		return fmt.Errorf("%s on %s: %w\n%s", p.binary, p.Addr(), err, output)
	}
	return nil
}

func (p *Process) awaitAnswer() error {
	timeout := time.After(startTimeout)
	for !Answers(p.Addr()) {
		select {
		case <-p.exited:
			return errors.New("exited while starting")
		case <-timeout:
			return fmt.Errorf("no answer within %v", startTimeout)
		case <-time.After(2 * time.Millisecond):
		}
	}
	return nil
}

// Answers reports whether a Redis server at addr has loaded its data and
// answers. A demand for a password counts as an answer.
func Answers(addr string) bool {
	conn, err := net.DialTimeout("tcp", addr, time.Second)
	if err != nil {
		return false
	}
	defer func() { _ = conn.Close() }()
	_ = conn.SetDeadline(time.Now().Add(time.Second))
	if _, err := conn.Write([]byte("PING\r\n")); err != nil {
		return false
	}
	line, err := bufio.NewReader(conn).ReadString('\n')
	return err == nil && !strings.HasPrefix(line, "-LOADING")
}

// Kill implements [Server].
func (p *Process) Kill() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.kill()
	return nil
}

func (p *Process) kill() {
	if p.cmd != nil {
		_ = p.cmd.Process.Kill() // fails only if it has exited
		<-p.exited
		p.cmd = nil
	}
}

// Wipe implements [Server].
func (p *Process) Wipe() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.kill()
	return removeAll(p.Dir())
}

// removeAll tries again, since a child that a server forked to save may still be writing.
func removeAll(dir string) error {
	err := os.RemoveAll(dir)
	for tries := 0; err != nil && tries < 100; tries++ {
		time.Sleep(10 * time.Millisecond)
		err = os.RemoveAll(dir)
	}
	return err
}

// Pause implements [Server].
func (p *Process) Pause() error { return p.signal(Freeze) }

// Resume implements [Server].
func (p *Process) Resume() error { return p.signal(Thaw) }

func (p *Process) signal(send func(*os.Process) error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cmd == nil {
		return nil
	}
	return send(p.cmd.Process)
}

// Close implements [Server].
func (p *Process) Close() error {
	return errors.Join(p.Kill(), removeAll(p.root), p.port.Close())
}
