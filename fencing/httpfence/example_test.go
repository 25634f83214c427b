package httpfence_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/fencing/httpfence"
)

func Example() {
	guard := httpfence.New(nil) // one fence for each path
	server := httptest.NewServer(guard.Wrap(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusNoContent)
	})))
	defer server.Close()

	client := &http.Client{Transport: &httpfence.Transport{}}
	for _, token := range []fencing.Token{34, 33} {
		ctx := httpfence.WithToken(context.Background(), token)
		req, err := http.NewRequestWithContext(ctx, http.MethodPut, server.URL+"/report", nil)
		if err != nil {
			log.Panic(err)
		}
		resp, err := client.Do(req)
		if err != nil {
			log.Panic(err)
		}
		_ = resp.Body.Close()
		fmt.Println(resp.StatusCode, httpfence.ResponseError(resp))
	}
	// Output:
	// 204 <nil>
	// 412 stale fencing token: 33 is below 34, already seen for "/report"
}
