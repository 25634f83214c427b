#!/usr/bin/env bash
# Usage: compat.sh APIDIFF COMMIT
# Fails if a public package has changed since COMMIT in a way that breaks its users.
set -euo pipefail
apidiff=$1
base=${2:?name the commit to compare with: make compat BASE=COMMIT}
old=$(mktemp -d)
trap 'rm -rf "$old"' EXIT
git archive "$base" | tar -x -C "$old"

status=0
for dir in . redlockotel contrib/*; do
	[ -f "$old/$dir/go.mod" ] || continue
	module=$(go -C "$dir" list -m)
	(cd "$old/$dir" && "$apidiff" -m -w "$old/api" "$module")
	breaks=$(cd "$dir" && "$apidiff" -m -incompatible "$old/api" "$module" 2>"$old/log") || { cat "$old/log" >&2; exit 2; }
	if [ -n "$breaks" ]; then
		printf '%s breaks programs written against %s:\n%s\n' "$module" "$base" "$breaks"
		status=1
	else
		echo "$module is compatible with $base"
	fi
done
exit "$status"
