package sqltest

import (
	"context"
	"database/sql"
	"slices"
	"testing"
	"time"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/fencing/sqlfence"
)

func TestPausedReaderBlocksNobodyAndSeesNoLaterWrite(t *testing.T) {
	// With a rollback journal, SQLite lets nobody commit beside a reader.
	kinds := slices.DeleteFunc(slices.Clone(all), func(k kind) bool { return k.name == "sqlite_rollback_journal" })
	each(t, kinds, func(t *testing.T, d database) {
		ctx, cancel := context.WithTimeout(t.Context(), 25*time.Second) // less than the idle timeout
		defer cancel()
		r := d.resource(t, "r")
		r.Accepts(1, "old")
		must(t, d.guard.DoShared(ctx, r.Name, 2, func(tx *sql.Tx) error {
			_, err := d.ReadShared(ctx, r.Name, 3)
			must(t, err)
			must(t, d.Write(ctx, r.Name, 4, "new"))
			value, err := d.get(ctx, tx, r.Name)
			if value != "old" {
				t.Errorf("reader 2 sees %q after writer 4", value)
			}
			return err
		}))
		r.RefusesShared(2, 4)
	})
}

func TestSharedTransactionCannotWrite(t *testing.T) {
	each(t, servers, func(t *testing.T, d database) {
		r := d.resource(t, "r")
		r.Accepts(1, "kept")
		if d.guard.DoShared(t.Context(), r.Name, 2, func(tx *sql.Tx) error { return d.set(t.Context(), tx, r.Name, "changed") }) == nil {
			t.Error("a shared reader wrote")
		}
		r.Refuses(1, 2)
		r.Shares(2, "kept")
	})
}

func TestDamagedSecondRowIsRefused(t *testing.T) {
	each(t, defaults, func(t *testing.T, d database) {
		for _, damage := range []string{
			`DELETE FROM redfence_fences`, `UPDATE redfence_fences SET format = 1`, `UPDATE redfence_fences SET token = -1`, `UPDATE redfence_fences SET token = 8`,
		} {
			r := d.resource(t, damage)
			r.Accepts(5, "kept")
			r.Shares(7, "kept")
			run(t, d.db, damage+` WHERE token = 5`)
			r.Fails(t.Context(), 99, fencing.ErrCorrupt)
		}
	})
}

func TestSharedTransactionHasTheIdleTimeout(t *testing.T) {
	each(t, servers, func(t *testing.T, d database) {
		show, _ := d.idleTimeout()
		must(t, d.with(sqlfence.WithIdleTimeout(time.Minute)).guard.DoShared(t.Context(), "r", 1, func(tx *sql.Tx) error {
			if got := scalar(t, tx, show); got != "60" {
				t.Errorf("the transaction has %s s", got)
			}
			return nil
		}))
	})
}
