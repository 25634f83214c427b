package redisfence

import (
	_ "embed"
	"strings"

	"github.com/redis/go-redis/v9"
)

//go:embed fence.lua
var fenceSource string

// A Script is Lua that [Guard.Do] runs behind a fence. It is safe for
// concurrent use.
type Script struct{ source, hash string }

// NewScript prepares a script, written just as for EVAL. It sees only the
// caller's KEYS and ARGV, and errors give its own line numbers.
func NewScript(source string) *Script {
	var flags string
	if strings.HasPrefix(source, "#!") { // has to stay the first line
		flags, source, _ = strings.Cut(source, "\n")
		flags += "\n"
	}
	source = flags + "local function script(KEYS, ARGV) " + source + "\nend\n" + fenceSource
	return &Script{source: source, hash: redis.NewScript(source).Hash()}
}
