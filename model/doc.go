// Package model holds Promela models of the lock protocol and the guards. It
// has no Go API: its tests check the models with spin. See docs/model.md.
package model
