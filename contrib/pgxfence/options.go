package pgxfence

import (
	"time"

	"github.com/redfence/redfence/internal/fencetable"
)

// An Option changes a setting of a [Guard].
type Option struct{ apply func(*fencetable.Settings) }

// WithTable names the table of fences, as NAME or SCHEMA.NAME, with letter case
// kept. The default is redfence_fences.
func WithTable(name string) Option {
	return Option{func(s *fencetable.Settings) { s.Table = name }}
}

// WithIdleTimeout bounds how long a holder that pauses inside a transaction can
// block the next one. Once the transaction has sent nothing for d, the server
// rolls it back and closes its connection. The default is 30 s, the most is
// 24 h, and zero sets no bound. A shorter bound on the connection stays in force.
//
// A transaction is not idle while the server is still sending it a large result.
func WithIdleTimeout(d time.Duration) Option {
	return Option{func(s *fencetable.Settings) { s.IdleTimeout = d }}
}
