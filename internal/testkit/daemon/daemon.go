// Package daemon runs the stores that guards are tested on, as processes on
// loopback with their data in a temporary folder. It imports no driver.
package daemon

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/redfence/redfence/internal/testkit/testbed"
)

const patience = 2 * time.Minute

// A Server is shared by a package's tests, and TestMain stops it.
type Server struct {
	launch func(*Server) (*exec.Cmd, error)
	ready  string // in its log once it serves
	quit   os.Signal
	asRoot bool // whether it agrees to run as root

	once   sync.Once
	err    error
	dir    string
	port   *testbed.Port
	cmd    *exec.Cmd
	exited chan struct{}
}

// Addr returns the host:port of a server that has started.
func (s *Server) Addr() string { return s.port.Addr() }

// Start returns once the server serves. Only the first call starts it.
func (s *Server) Start() error {
	s.once.Do(func() { s.err = s.start() })
	return s.err
}

func (s *Server) start() (err error) {
	if s.dir, err = serverFolder(); err != nil {
		return err
	}
	if s.port, err = testbed.ReservePort(); err != nil {
		return err
	}
	cmd, err := s.launch(s)
	if err != nil {
		return err
	}
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return err
	}
	cmd.Stdout, cmd.Stderr = log, log
	if err := errors.Join(cmd.Start(), log.Close()); err != nil {
		return err
	}
	s.cmd, s.exited = cmd, make(chan struct{})
	go func() {
		_ = cmd.Wait()
		close(s.exited)
	}()

	for timeout := time.After(patience); ; {
		output, _ := os.ReadFile(log.Name())
		if bytes.Contains(output, []byte(s.ready)) {
			if conn, err := net.Dial("tcp", s.port.Addr()); err == nil {
				return conn.Close()
			}
		}
		select {
		case <-time.After(20 * time.Millisecond):
			continue
		case <-s.exited:
		case <-timeout:
		}
		output, _ = os.ReadFile(log.Name())
		return fmt.Errorf("%s did not start:\n%s", cmd.Path, output)
	}
}

// Stop ends the server if it was started, and removes its data.
func (s *Server) Stop() {
	if s.cmd != nil {
		if s.cmd.Process.Signal(s.quit) != nil {
			_ = s.cmd.Process.Kill() // Windows has no other signal
		}
		<-s.exited
	}
	if s.port != nil {
		_ = s.port.Close()
	}
	_ = os.RemoveAll(s.dir)
}

func (s *Server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.dir
	cmd.Env = append(os.Environ(), "LC_ALL=C", "TMPDIR="+s.dir)
	cmd.SysProcAttr = serverAttr()
	if s.asRoot {
		cmd.SysProcAttr = testbed.ChildAttr()
	}
	return cmd
}

// find looks on PATH, then in the last folder that matches each pattern.
func find(program string, folders ...string) (string, error) {
	path, err := exec.LookPath(program)
	for _, folder := range folders {
		if matches, _ := filepath.Glob(filepath.Join(folder, program)); err != nil && len(matches) > 0 {
			path, err = matches[len(matches)-1], nil
		}
	}
	if err != nil {
		return "", fmt.Errorf("%s is neither on PATH nor in %q; `make test` installs it", program, folders)
	}
	return filepath.EvalSymlinks(path)
}
