package s3fence

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
)

// probe tries both conditions once for each guard. A store that does not know
// them may accept every write, and would let stale holders in without a sign.
// The scratch object is beside key, where the caller has rights.
func (g *Guard) probe(ctx context.Context, key string) error {
	if g.probed.Load() {
		return nil
	}
	key += probeInfix + rand.Text()
	defer g.discard(ctx, key)
	err := g.tryConditions(ctx, key)
	if status(err) == http.StatusNotImplemented {
		return fmt.Errorf("%w: %w", ErrUnsupported, err)
	}
	if err == nil {
		g.probed.Store(true)
	}
	return err
}

func (g *Guard) tryConditions(ctx context.Context, key string) error {
	var etag string
	for _, condition := range []string{"If-None-Match", "If-Match"} {
		// It holds for the first write, which makes it false for the second. The
		// first can be refused too, if it was sent again after a lost reply.
		if _, err := g.putIf(ctx, key, etag, condition); err != nil && !lostRace(err) {
			return err
		}
		switch _, err := g.putIf(ctx, key, etag, "stale"); {
		case err == nil:
			return fmt.Errorf("%w: it ignores %s", ErrUnsupported, condition)
		case !lostRace(err):
			return err
		}
		text, current, err := g.getText(ctx, key)
		switch {
		case err != nil && !isMissing(err):
			return err
		case text != condition:
			return fmt.Errorf("%w: it did not keep a write whose %s was true", ErrUnsupported, condition)
		case current == "":
			return fmt.Errorf("%w: it gives no ETag", ErrUnsupported)
		}
		etag = current
	}
	return nil
}
