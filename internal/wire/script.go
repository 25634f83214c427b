package wire

import (
	"crypto/sha1"
	"embed"
	"fmt"
)

//go:embed lua/*.lua
var luaFiles embed.FS

// Script is the one script, so that a batch can mix all operations. Lua builds
// every function anew on each call, so the rarer ones wait inside rest and rare.
var Script = lua("start", "state", "examine", "rules", "alone", "readers", "lock") + `
local rare
function rest()
` + lua("keys", "queue", "held", "permits") + `
  function rare()
` + lua("doze", "adopt", "scan", "rejoin", "catchup", "regroup") + `
  end
  local defined = {refusal = refusal, leave = leave, wake = wake}
  function rest() return defined end
  return defined
end
` + lua("batch")

var scriptHash = fmt.Sprintf("%x", sha1.Sum([]byte(Script)))

func lua(names ...string) (text string) {
	for _, name := range names {
		file, err := luaFiles.ReadFile("lua/" + name + ".lua")
		if err != nil {
			panic(err)
		}
		text += string(file)
	}
	return text
}

// A Head is the start of each script call: who asks.
type Head []any

// HeadLen is where in a call its operations begin, after the head and the [Stance].
const HeadLen = 8

// NewHead describes a client with a list of size masters. A size of zero
// stands for a regroup, which any master serves. A client that trusts
// persistence offers a random id, which a master that has none takes.
func NewHead(prefix string, size int, offeredID string) Head {
	return Head{"evalsha", scriptHash, 1, StateKey(prefix), prefix, size, offeredID}
}

// WithSource returns a call for a master that does not have the script yet.
func WithSource(call []any) []any { return append([]any{"eval", Script}, call[2:]...) }
