package main

import (
	"path/filepath"
	"testing"

	"github.com/redfence/redfence/internal/testkit/manual"
	"github.com/redfence/redfence/internal/testkit/manual/flagtest"
)

func TestManualShowsExactlyTheFlags(t *testing.T) {
	flagtest.Check(t, newRoot(), manual.Read(t, "../.."), func(page manual.Page) bool {
		return filepath.Base(page.Path) != "chaos.md"
	})
}
