package election

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/driver"
	"github.com/redfence/redfence/redlock"
)

// A Leader is a candidate and the token of its term.
type Leader struct {
	ID    string
	Token fencing.Token
}

// Leader returns the leader that a majority of the masters shows, or
// [ErrNoLeader], or [redlock.ErrNoQuorum]. A candidate whose token is not yet
// settled has not begun to lead, and is not reported.
func (e *Election) Leader(ctx context.Context) (Leader, error) {
	return e.leader(driver.LockOnly(ctx))
}

func (e *Election) leader(ctx context.Context) (Leader, error) {
	holder, err := e.client.Inspect(ctx, e.name)
	switch {
	case errors.Is(err, redlock.ErrNotHeld):
		return Leader{}, ErrNoLeader
	case err != nil:
		return Leader{}, err
	case holder.Foreign:
		return Leader{}, fmt.Errorf("%w: another program's key is in the way", ErrNoLeader)
	case holder.Shared:
		return Leader{}, ErrNoLeader
	case !holder.Settled:
		return Leader{}, ErrNoLeader
	}
	return Leader{ID: holder.Owner, Token: holder.Token}, nil
}

// Watch yields what [Election.Leader] returns, at once and then at each change:
// a new term, [ErrNoLeader], or [redlock.ErrNoQuorum]. The masters tell it of a
// change, and where they cannot it asks every 100 ms. It can miss a term shorter
// than that. It ends with ctx, or after yielding an error that waiting cannot
// mend, such as [redlock.ErrClosed].
func (e *Election) Watch(ctx context.Context) iter.Seq2[Leader, error] {
	return func(yield func(Leader, error) bool) {
		watching := driver.Watching(ctx)
		var last *view
		for {
			leader, err := e.leader(watching)
			if ctx.Err() != nil {
				return
			}
			now := view{leader, errors.Is(err, ErrNoLeader), errors.Is(err, redlock.ErrNoQuorum)}
			if err != nil && !now.vacant && !now.unknown {
				yield(leader, err)
				return
			}
			if (last == nil || now != *last) && !yield(leader, err) {
				return
			}
			last = &now
		}
	}
}

type view struct {
	leader          Leader
	vacant, unknown bool
}
