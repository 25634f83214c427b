#!/usr/bin/env bash
# Usage: installs.sh MODULE...
# Fetches each module at HEAD as a user would, and runs its examples outside
# the checkout. There its replace line does not count, so this fails if its
# go.mod names too old a commit of the root module.
set -euo pipefail
root=$(go list -m)
commit=$(git rev-parse HEAD)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# This repository stands in for the published one.
export GONOPROXY=${root%/*} GONOSUMDB=${root%/*} GIT_ALLOW_PROTOCOL=file GIT_CONFIG_COUNT=1
export GIT_CONFIG_KEY_0="url.file://$PWD.insteadOf" GIT_CONFIG_VALUE_0="https://$root"

for module in "$@"; do
	mkdir -p "$work/$module"
	git show "HEAD:$module/example_test.go" >"$work/$module/example_test.go"
	(
		cd "$work/$module"
		go mod init user 2>/dev/null
		go get "$root/$module@$commit"
		go mod tidy
		go test -race -vet=off .
	) >"$work/log" 2>&1 || { cat "$work/log" >&2; exit 1; }
	echo "$module installs"
done
