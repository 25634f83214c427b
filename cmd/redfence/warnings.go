package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"strings"
)

// warnings is the log without --verbose. It shows only that a master can evict
// a lock, which no error would ever tell.
type warnings struct{}

func (warnings) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelWarn }
func (w warnings) WithAttrs([]slog.Attr) slog.Handler             { return w }
func (w warnings) WithGroup(string) slog.Handler                  { return w }

func (warnings) Handle(_ context.Context, r slog.Record) error {
	if strings.Contains(r.Message, "evict") {
		line := "redfence: warning: " + r.Message
		r.Attrs(func(a slog.Attr) bool {
			line += "; " + a.Key + ": " + a.Value.String()
			return true
		})
		fmt.Fprintln(os.Stderr, plain(line))
	}
	return nil
}
