package sqlfence

import "time"

const (
	defaultTable = "redfence_fences"
	// Below InnoDB's 50 s wait for a lock, so that the next holder outlasts it.
	defaultIdleTimeout = 30 * time.Second
	maxIdleTimeout     = 24 * time.Hour
)

type settings struct {
	table       string
	idleTimeout time.Duration
}

// An Option changes a setting of a [Guard].
type Option struct{ apply func(*settings) }

// WithTable names the table of fences, as NAME or SCHEMA.NAME, with letter case
// kept. The default is redfence_fences.
func WithTable(name string) Option {
	return Option{func(s *settings) { s.table = name }}
}

// WithIdleTimeout bounds how long a holder that pauses inside a transaction can
// block the next one. Once the transaction has sent nothing for d, the server
// rolls it back and closes its connection. The default is 30 s, the most is
// 24 h, and zero sets no bound. A shorter bound on the connection stays in force.
//
// A transaction is not idle while the server is still sending it a large result.
//
// On PostgreSQL it holds for [Guard.Do] and [Guard.Check]. On MySQL it holds for
// Do, rounded up to whole seconds. SQLite has no server to enforce it.
func WithIdleTimeout(d time.Duration) Option {
	return Option{func(s *settings) { s.idleTimeout = d }}
}
