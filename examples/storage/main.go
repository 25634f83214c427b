// Storage runs a small file service behind httpfence, and shows it refusing a
// holder that overslept, before and after the service restarts.
package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"time"

	"github.com/redfence/redfence/examples/internal/stage"
	"github.com/redfence/redfence/fencing/httpfence"
	"github.com/redfence/redfence/redlock"
)

func main() { stage.Run(run) }

var web = &http.Client{Transport: &httpfence.Transport{}}

func run(ctx context.Context, client *redlock.Client, dir string) error {
	sleeper, err := client.Acquire(ctx, "report", redlock.WithTTL(500*time.Millisecond))
	if err != nil {
		return err
	}
	next, err := client.Acquire(ctx, "report") // granted once the first lease has run out
	if err != nil {
		return err
	}

	service := httptest.NewServer(newService(dir))
	defer service.Close()
	if err := put(ctx, service.URL, next, "the next holder"); err != nil {
		return err
	}
	if err := put(ctx, service.URL, sleeper, "the sleeper"); err != nil {
		return err
	}
	service.Close()

	restarted := httptest.NewServer(newService(dir))
	defer restarted.Close()
	return put(ctx, restarted.URL, sleeper, "the sleeper, after a restart")
}

func put(ctx context.Context, url string, lease *redlock.Lease, who string) error {
	req, err := http.NewRequestWithContext(httpfence.WithToken(ctx, lease.Token()), http.MethodPut, url+"/report", strings.NewReader(who))
	if err != nil {
		return err
	}
	resp, err := web.Do(req)
	if err != nil {
		return err
	}
	fmt.Printf("%s: %s, stale: %v\n", who, resp.Status, httpfence.ResponseError(resp) != nil)
	return resp.Body.Close()
}
