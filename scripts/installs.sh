#!/usr/bin/env bash
# Usage: installs.sh MODULE...
# Fetches each module at HEAD into an empty folder, as a user would, and runs its
# examples there. A replace line does not count for users, so this fails if a
# go.mod pins a root module that is too old or not in the history: see pin.sh.
set -euo pipefail
. scripts/local-origin.sh
commit=$(git rev-parse HEAD)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
GOFLAGS="-race $(go env GOFLAGS)" # to reuse what the tests have compiled
export GOFLAGS

fail() {
	echo "$*" >&2
	exit 1
}

# use PACKAGE FLAG... makes a module of the package's examples, and tests it.
use() {
	local package=$1
	shift
	mkdir -p "$work/$package"
	git show "$commit:$package/example_test.go" >"$work/$package/example_test.go"
	go -C "$work/$package" mod init user
	go -C "$work/$package" get "$root/$package@$commit"
	go -C "$work/$package" mod tidy
	go -C "$work/$package" test -vet=off "$@" .
}

install_root() {
	use redlock
	GOBIN=$work/bin go -C "$work" install "$root/cmd/redfence@$commit"
	"$work/bin/redfence" --version
}

install_pinned() {
	local module=$1 pin revision
	pin=$(git show "$commit:$module/go.mod" | awk -v root="$root" '$1 == root { print $2 }')
	revision=$pin
	if [[ $pin =~ [0-9]{14}-([0-9a-f]{12})$ ]]; then
		revision=${BASH_REMATCH[1]}
	fi
	# go's cache can still have a commit that a rebase has dropped.
	git merge-base --is-ancestor "$revision" "$commit" || fail "it pins $pin, which is not in the history of HEAD: run make pin"

	case $module in
	contrib/pgxfence | contrib/s3fence) use "$module" -run '^$' ;; # their examples need a server
	*) use "$module" ;;
	esac
	# go takes a newer root by itself if the pinned one lacks a whole package.
	[[ $(go -C "$work/$module" list -m -f '{{.Version}}' "$root") == "$pin" ]] || fail "it needs a newer root than $pin: run make pin"
}

for module in "$@"; do
	# Under || or if, set -e would not stop the subshell at its first failure.
	set +e
	(
		set -e
		if [[ $module == . ]]; then install_root; else install_pinned "$module"; fi
	) >"$work/log" 2>&1
	status=$?
	set -e
	((status == 0)) || fail "$(cat "$work/log")"$'\n'"$module does not install"
	echo "$module installs"
done
