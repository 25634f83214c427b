package s3fence

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/redfence/redfence/fencing"
)

// maxAttempts bounds the races that one call can lose. Each means that another
// call went ahead, so only a crowd can use them up.
const maxAttempts = 100

var (
	errCrowded = fmt.Errorf("other calls changed its fence %d times in a row; try again", maxAttempts)
	errUnsure  = errors.New("a reply was lost and another write has followed, so this one may or may not have been made")
)

// A version is a record as it was stored. With no ETag it is that of a key with no fence.
type version struct {
	record
	etag string
}

// admit applies the fencing rule, and returns a version that has token recorded.
// Recording it changes the ETag, which every older write on its way depends on.
func (g *Guard) admit(ctx context.Context, key string, token fencing.Token, access fencing.Access) (version, error) {
	if err := g.probe(ctx, key); err != nil {
		return version{}, err
	}
	for attempt := range maxAttempts {
		pause(ctx, attempt)
		old, err := g.load(ctx, key)
		if err != nil {
			return version{}, err
		}
		next := old
		if next.fence, err = old.fence.Admit(key, token, access); next == old {
			return old, err
		}
		if next.etag, err = g.putIf(ctx, key+fenceSuffix, old.etag, next.String()); !lostRace(err) {
			return next, err
		}
	}
	return version{}, errCrowded
}

// commit switches the fence from base, which has admitted token, to data. It
// returns the data that it replaced.
func (g *Guard) commit(ctx context.Context, key string, token fencing.Token, base version, data dataID) (dataID, error) {
	// After a lost reply the SDK sends a request again, and that one can lose the
	// race to the first. A third try would bring back data that a later write deleted.
	var sent int
	count := func(o *s3.Options) {
		client := o.HTTPClient
		o.HTTPClient = smithyhttp.ClientDoFunc(func(r *http.Request) (*http.Response, error) {
			sent++
			return client.Do(r)
		})
	}
	for attempt := range maxAttempts {
		_, err := g.putIf(ctx, key+fenceSuffix, base.etag, record{base.fence, data}.String(), count)
		if !lostRace(err) {
			return base.data, err
		}
		pause(ctx, attempt)
		now, err := g.load(ctx, key)
		switch resent := sent > attempt+1; {
		case err != nil:
			return "", err
		case now.data == data:
			return base.data, nil
		case resent && now.data != base.data:
			return "", errUnsure
		}
		base = now
		if base.fence, err = now.fence.Admit(key, token, fencing.Exclusive); err != nil {
			return "", err
		}
	}
	return "", errCrowded
}

func (g *Guard) load(ctx context.Context, key string) (version, error) {
	text, etag, err := g.getText(ctx, key+fenceSuffix)
	if isMissing(err) {
		return version{record: record{data: plain}}, nil
	}
	if err != nil {
		return version{}, err
	}
	r, err := parseRecord(text)
	return version{r, etag}, err
}

// pause spreads out a crowd whose members have lost so many races.
func pause(ctx context.Context, lost int) {
	if lost == 0 {
		return
	}
	select {
	case <-time.After(rand.N(time.Duration(lost) * 2 * time.Millisecond)):
	case <-ctx.Done(): // the next request reports it
	}
}
