package sqlfence

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"time"
)

// boundTransaction sets the idle timeout on PostgreSQL, where the setting ends
// with the transaction.
func (g *Guard) boundTransaction(ctx context.Context, tx *sql.Tx) error {
	if g.dialect != Postgres || g.idleTimeout == 0 {
		return nil
	}
	const lower = `SELECT set_config('idle_in_transaction_session_timeout', $1::text, true)
		WHERE current_setting('idle_in_transaction_session_timeout')::interval NOT BETWEEN '1ms' AND $1::text::interval`
	_, err := tx.ExecContext(ctx, lower, fmt.Sprintf("%dms", roundUp(g.idleTimeout, time.Millisecond)))
	return err
}

// boundSession sets the idle timeout on MySQL, where the setting would follow
// the connection back into the pool. The caller runs restore before that.
func (g *Guard) boundSession(ctx context.Context, conn *sql.Conn) (restore func(), err error) {
	if g.dialect != MySQL || g.idleTimeout == 0 {
		return func() {}, nil
	}
	var old int64
	if err := conn.QueryRowContext(ctx, `SELECT @@SESSION.wait_timeout`).Scan(&old); err != nil {
		return nil, err
	}
	set := func(seconds int64) error {
		_, err := conn.ExecContext(ctx, fmt.Sprintf(`SET SESSION wait_timeout = %d`, seconds))
		if err != nil {
			// The setting is now unknown. This makes the pool drop the connection.
			_ = conn.Raw(func(any) error { return driver.ErrBadConn })
		}
		return err
	}
	return func() { _ = set(old) }, set(min(old, roundUp(g.idleTimeout, time.Second)))
}

func roundUp(d, unit time.Duration) int64 { return int64((d + unit - 1) / unit) }
