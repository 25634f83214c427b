package httpfence_test

import (
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/redfence/redfence/fencing/httpfence"
)

func heapInUse() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestLongURLsAreNotKept(t *testing.T) {
	const requests, length = 100, 50_000
	for _, pattern := range []string{"/%d?%s", "/%d/%s"} {
		h := httpfence.New(nil).Wrap(running(func() {}))
		url := func(i int) string { return fmt.Sprintf(pattern, i, strings.Repeat("u", length)) }
		before := heapInUse()
		for i := range requests {
			serve(t.Context(), h, url(i), "5")
		}
		if kept := heapInUse() - before; kept > requests*length/10 {
			t.Errorf("%d URLs like %q left %d bytes in use", requests, pattern, kept)
		}
		if w := serve(t.Context(), h, url(0), "4"); w.Code != http.StatusPreconditionFailed {
			t.Errorf("a stale token got %d", w.Code)
		}
	}
}

func TestFullGuardRefusesNewResourcesAndForgetsNone(t *testing.T) {
	var ran bool
	guard := httpfence.New(nil)
	h := guard.Wrap(running(func() { ran = true }))
	for _, step := range []struct {
		limit       int
		path, token string
		status      int
	}{
		{2, "/a", "5", 200},
		{2, "/refused", "0", 400},
		{2, "/b", "5", 200},
		{2, "/c", "9", 507},
		{2, "/a", "4", 412},
		{1, "/b", "4", 412},
		{1, "/b", "6", 200},
		{3, "/c", "1", 200},
		{3, "/d", "1", 507},
		{0, "/d", "1", 200},
	} {
		ran = false
		guard.SetMaxResources(step.limit)
		w := serve(t.Context(), h, step.path, step.token)
		if w.Code != step.status || ran != (w.Code == http.StatusOK) {
			t.Errorf("%+v: status %d, handler ran %v", step, w.Code, ran)
		}
		if says := fmt.Sprint("the limit is ", step.limit); w.Code == http.StatusInsufficientStorage && !strings.Contains(w.Body.String(), says) {
			t.Errorf("%+v: the body is %q", step, w.Body)
		}
	}
}
