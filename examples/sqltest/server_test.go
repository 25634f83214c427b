package sqltest

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "modernc.org/sqlite"

	"github.com/redfence/redfence/internal/testkit/testbed"
)

const patience = 2 * time.Minute

// The servers start at their first use, and TestMain stops them.
var (
	postgres = &server{driver: "pgx", dsn: "postgres://test@%s/postgres?sslmode=disable", launch: launchPostgres, quit: os.Interrupt}
	mariadb  = &server{driver: "mysql", dsn: "test@tcp(%s)/", launch: launchMariaDB, quit: os.Kill}
)

func TestMain(m *testing.M) {
	defer postgres.stop()
	defer mariadb.stop()
	m.Run()
}

// A server is a database process with its data in a temporary folder.
type server struct {
	driver, dsn string
	launch      func(*server) (*exec.Cmd, error)
	quit        os.Signal

	once   sync.Once
	err    error
	dir    string
	port   *testbed.Port
	cmd    *exec.Cmd
	exited chan struct{}
	admin  *sql.DB
}

// exec runs a statement as the server's administrator.
func (s *server) exec(t *testing.T, statement string) {
	t.Helper()
	s.once.Do(func() { s.err = s.start() })
	must(t, s.err)
	run(t, s.admin, statement)
}

func (s *server) start() (err error) {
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
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	go func() {
		_ = cmd.Wait()
		cancel()
		close(s.exited)
	}()

	if s.admin, err = sql.Open(s.driver, fmt.Sprintf(s.dsn, s.port.Addr())); err != nil {
		return err
	}
	for s.admin.PingContext(ctx) != nil {
		if ctx.Err() != nil {
			output, _ := os.ReadFile(log.Name())
			return fmt.Errorf("%s did not start:\n%s", cmd.Path, output)
		}
		time.Sleep(20 * time.Millisecond)
	}
	return nil
}

func (s *server) stop() {
	if s.admin != nil {
		_ = s.admin.Close()
	}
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

func (s *server) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = s.dir
	cmd.Env = append(os.Environ(), "LC_ALL=C", "TMPDIR="+s.dir)
	cmd.SysProcAttr = serverAttr()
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

func launchPostgres(s *server) (*exec.Cmd, error) {
	program, err := find("postgres", "/usr/lib/postgresql/*/bin", "/opt/homebrew/opt/postgresql*/bin", "/usr/local/opt/postgresql*/bin")
	if err != nil {
		return nil, err
	}
	initdb := s.command(filepath.Join(filepath.Dir(program), "initdb"), "-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync")
	if output, err := initdb.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb: %w\n%s", err, output)
	}
	return s.command(program, "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(s.port.Number), "-k", "", "-F", "-N", "300"), nil
}

// Without accounts MariaDB needs no system tables, and starts in an empty folder.
func launchMariaDB(s *server) (*exec.Cmd, error) {
	program, err := find("mariadbd", "/usr/sbin", "/opt/homebrew/opt/mariadb*/bin", "/usr/local/opt/mariadb*/bin")
	if err != nil {
		return nil, err
	}
	return s.command(program, "--no-defaults", "--skip-grant-tables", "--skip-name-resolve", "--datadir="+s.dir, "--socket=socket",
		"--bind-address=127.0.0.1", "--port="+strconv.Itoa(s.port.Number), "--max-connections=300",
		"--innodb-log-file-size=16M", "--innodb-flush-log-at-trx-commit=0"), nil
}
