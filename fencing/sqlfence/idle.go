package sqlfence

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"fmt"
	"time"
)

// boundSession sets the idle timeout on MySQL, where the setting would follow
// the connection back into the pool. The caller runs restore before that.
func (g *Guard) boundSession(ctx context.Context, conn *sql.Conn) (restore func(), err error) {
	timeout := g.table.IdleTimeout(time.Second)
	if g.dialect != MySQL || timeout == 0 {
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
	return func() { _ = set(old) }, set(min(old, timeout))
}
