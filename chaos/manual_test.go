package chaos

import (
	"path/filepath"
	"testing"

	"github.com/redfence/redfence/internal/testkit/manual"
	"github.com/redfence/redfence/internal/testkit/manual/flagtest"
)

func TestManualShowsExactlyTheFlags(t *testing.T) {
	flagtest.Check(t, new(program).command(ownLock), manual.Read(t, ".."), func(page manual.Page) bool {
		return filepath.Base(page.Path) == "chaos.md"
	})
}
