package daemon

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
)

// Postgres returns a PostgreSQL server. See [Server.PostgresURL].
func Postgres() *Server {
	return &Server{ready: "ready to accept connections", quit: os.Interrupt, launch: func(s *Server) (*exec.Cmd, error) {
		program, err := find("postgres", "/usr/lib/postgresql/*/bin", "/opt/homebrew/opt/postgresql*/bin", "/usr/local/opt/postgresql*/bin")
		if err != nil {
			return nil, err
		}
		initdb := s.command(filepath.Join(filepath.Dir(program), "initdb"), "-D", "data", "-U", "test", "-A", "trust", "-E", "UTF8", "--no-sync")
		if output, err := initdb.CombinedOutput(); err != nil {
			return nil, fmt.Errorf("initdb: %w\n%s", err, output)
		}
		return s.command(program, "-D", "data", "-h", "127.0.0.1", "-p", strconv.Itoa(s.port.Number), "-k", "", "-F", "-N", "300"), nil
	}}
}

// PostgresURL returns the administrator's URL for a database on [Postgres] or
// [PgBouncer]. More settings can follow it, each after an &.
func (s *Server) PostgresURL(database string) string {
	return fmt.Sprintf("postgres://test@%s/%s?sslmode=disable", s.Addr(), database)
}

// PgBouncer returns a pooler in transaction mode in front of postgres. For each
// database it has three connections, which it hands out in turn.
func PgBouncer(postgres *Server) *Server {
	const config = `[databases]
* = host=127.0.0.1 port=%d
[pgbouncer]
listen_addr = 127.0.0.1
listen_port = %d
unix_socket_dir =
auth_type = trust
auth_file = users
pool_mode = transaction
default_pool_size = 3
server_round_robin = 1
max_client_conn = 300
`
	return &Server{ready: "process up", quit: os.Kill, launch: func(s *Server) (*exec.Cmd, error) {
		program, err := find("pgbouncer", "/usr/sbin")
		if err != nil {
			return nil, err
		}
		if err := postgres.Start(); err != nil {
			return nil, err
		}
		for name, text := range map[string]string{"users": `"test" ""` + "\n", "config": fmt.Sprintf(config, postgres.port.Number, s.port.Number)} {
			if err := writeForServer(filepath.Join(s.dir, name), text); err != nil {
				return nil, err
			}
		}
		return s.command(program, "config"), nil
	}}
}

// writeForServer lets the server's user read the file, whatever the umask.
func writeForServer(path, text string) error {
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		return err
	}
	return os.Chmod(path, 0o644)
}

// The credentials of [S3].
const (
	S3Key    = "redfence"
	S3Secret = "redfence-secret"
)

// S3 returns versitygw, an S3 server, with one empty bucket. The temporary folder
// needs extended attributes.
func S3(bucket string) *Server {
	return &Server{quit: os.Kill, asRoot: true, launch: func(s *Server) (*exec.Cmd, error) {
		// Not from PATH, where an older one may be: see scripts/install-servers.sh.
		program := filepath.Join(os.Getenv("HOME"), ".cache", "redfence", "versitygw-v1.8.0", "versitygw")
		if _, err := exec.LookPath(program); err != nil {
			return nil, fmt.Errorf("%w; `make test` installs it", err)
		}
		if err := os.MkdirAll(filepath.Join(s.dir, "data", bucket), 0o700); err != nil {
			return nil, err
		}
		cmd := s.command(program, "--port", s.Addr(), "--access", S3Key, "--secret", S3Secret, "--keep-alive", "--quiet", "posix", "data")
		cmd.Env = []string{"TMPDIR=" + s.dir} // any VGW_ variable would change its settings
		return cmd, nil
	}}
}

// MariaDB returns a MariaDB server that lets anyone in. Without accounts it needs
// no system tables, and starts in an empty folder.
func MariaDB() *Server {
	return &Server{ready: "ready for connections", quit: os.Kill, launch: func(s *Server) (*exec.Cmd, error) {
		program, err := find("mariadbd", "/usr/sbin", "/opt/homebrew/opt/mariadb*/bin", "/usr/local/opt/mariadb*/bin")
		if err != nil {
			return nil, err
		}
		return s.command(program, "--no-defaults", "--skip-grant-tables", "--skip-name-resolve", "--datadir="+s.dir, "--socket=socket",
			"--bind-address=127.0.0.1", "--port="+strconv.Itoa(s.port.Number), "--max-connections=300",
			"--innodb-log-file-size=16M", "--innodb-flush-log-at-trx-commit=0"), nil
	}}
}
