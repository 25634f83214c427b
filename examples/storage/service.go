package main

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path/filepath"

	"github.com/redfence/redfence/fencing/filefence"
	"github.com/redfence/redfence/fencing/httpfence"
)

// newService stores one file for each URL path. The middleware forgets its
// tokens at a restart, so the handlers pass them on to filefence, which does not.
func newService(dir string) http.Handler {
	file := func(r *http.Request) string {
		return filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256([]byte(r.URL.Path))))
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		token, _ := httpfence.RequestToken(r) // the middleware has checked it
		data, err := filefence.ReadFile(r.Context(), file(r), token)
		answer(w, data, err)
	})
	mux.HandleFunc("PUT /", func(w http.ResponseWriter, r *http.Request) {
		token, _ := httpfence.RequestToken(r)
		data, err := io.ReadAll(http.MaxBytesReader(w, r.Body, 1<<20))
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		answer(w, nil, filefence.WriteFile(r.Context(), file(r), token, data, 0o600))
	})
	return httpfence.New(nil).Wrap(mux)
}

func answer(w http.ResponseWriter, data []byte, err error) {
	switch {
	case httpfence.Refuse(w, err):
	case errors.Is(err, fs.ErrNotExist):
		http.Error(w, "no such object", http.StatusNotFound)
	case err != nil:
		http.Error(w, "storage failed", http.StatusInternalServerError)
	default:
		w.Header().Set("Content-Type", "application/octet-stream")
		_, _ = w.Write(data)
	}
}
