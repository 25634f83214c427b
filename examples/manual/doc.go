// Package manual has no API: its test type-checks the manual's Go snippets.
// It needs other modules' dependencies, so it stays out of the root module.
package manual
