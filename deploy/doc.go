// Package deploy has no code. Its tests check the manifests, units, alerts and
// dashboard in this folder. It is a module of its own, so that no user of the
// lock depends on Kubernetes.
package deploy
