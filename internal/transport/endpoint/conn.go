package endpoint

import (
	"crypto/tls"
	"net"
	"sync/atomic"
	"syscall"
	"time"
)

// fresh is for how long a reply shows that its connection is alive.
const fresh = time.Millisecond

// A checkedConn keeps huge replies from go-redis. It also decides when go-redis
// peeks at a socket before using it, which is how it finds one that the server
// has closed. Left alone, it never peeks under TLS, and otherwise spends a
// system call on it for every batch.
type checkedConn struct {
	net.Conn
	socket   syscall.Conn
	opened   time.Time
	lastRead atomic.Int64 // since opened
	frames   frames
	failure  error // go-redis reads on after some errors
}

func checked(conn net.Conn) net.Conn {
	inner := conn
	if secure, ok := conn.(*tls.Conn); ok {
		inner = secure.NetConn()
	}
	return &checkedConn{Conn: conn, socket: inner.(syscall.Conn), opened: time.Now()}
}

func (c *checkedConn) Read(p []byte) (int, error) {
	if c.failure != nil {
		return 0, c.failure
	}
	n, err := c.Conn.Read(p)
	if c.failure = c.frames.take(p[:n]); c.failure != nil {
		return 0, c.failure
	}
	c.lastRead.Store(int64(time.Since(c.opened)))
	return n, err
}

// SyscallConn implements [syscall.Conn]. Before the first reply there is
// nothing to learn: TLS may have sent records of its own.
func (c *checkedConn) SyscallConn() (syscall.RawConn, error) {
	if last := time.Duration(c.lastRead.Load()); last == 0 || time.Since(c.opened)-last < fresh {
		return alive{}, nil
	}
	return c.socket.SyscallConn()
}

// alive is a socket at which no peek finds anything.
type alive struct{}

func (alive) Control(func(uintptr)) error    { return nil }
func (alive) Read(func(uintptr) bool) error  { return nil }
func (alive) Write(func(uintptr) bool) error { return nil }

// A failedConn stands for a dial that failed, and returns its error at first use.
type failedConn struct{ err error }

func (c failedConn) Read([]byte) (int, error)       { return 0, c.err }
func (c failedConn) Write([]byte) (int, error)      { return 0, c.err }
func (failedConn) Close() error                     { return nil }
func (failedConn) LocalAddr() net.Addr              { return &net.TCPAddr{} }
func (failedConn) RemoteAddr() net.Addr             { return &net.TCPAddr{} }
func (failedConn) SetDeadline(time.Time) error      { return nil }
func (failedConn) SetReadDeadline(time.Time) error  { return nil }
func (failedConn) SetWriteDeadline(time.Time) error { return nil }
