package compat

import (
	"errors"
	"strings"

	"github.com/redfence/redfence/fencing"
	"github.com/redfence/redfence/internal/testkit/fencetest"
	"github.com/redfence/redfence/internal/testkit/locktest"
)

// Fences checks today's guard against a program of release 1, on two unused
// resources. The program gets args, the resource, a token and a value, makes that
// write, and prints its error.
func Fences(stored, shared fencetest.Resource, program string, args ...string) {
	writer := func(r fencetest.Resource) func(fencing.Token, string) error {
		return func(token fencing.Token, value string) error {
			text := Run(r.T, ".", program, append(args, r.Name, token.String(), value)...)
			for _, known := range []error{fencing.ErrStale, fencing.ErrCorrupt} {
				if strings.Contains(text, known.Error()) {
					return known
				}
			}
			if text != "" {
				return errors.New(text)
			}
			return nil
		}
	}
	locktest.Must(stored.T, writer(stored)(fencetest.FixtureToken, "kept"))
	stored.Fixture()
	shared.BesideRelease1(writer(shared))
}
