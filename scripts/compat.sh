#!/usr/bin/env bash
# Usage: compat.sh APIDIFF COMMIT
# Fails if a public package or the command has changed since COMMIT in a way that breaks its users.
set -euo pipefail
apidiff=$1
base=${2:?name the commit to compare with: make compat BASE=COMMIT}
old=$(mktemp -d)
trap 'rm -rf "$old"' EXIT
git rev-parse --verify --quiet "$base^{commit}" >/dev/null || { echo "This copy has no commit $base. Use a clone with the whole history." >&2; exit 2; }
git archive "$base" | tar -x -C "$old"

# With -race, apidiff reads what the tests have compiled.
flags="-race -buildvcs=false $(go env GOFLAGS)"
status=0
for dir in . redlockotel contrib/*; do
	[ -f "$old/$dir/go.mod" ] || continue
	module=$(go -C "$dir" list -m)
	(cd "$old/$dir" && GOFLAGS=$flags "$apidiff" -m -w "$old/api" "$module")
	breaks=$(cd "$dir" && GOFLAGS=$flags "$apidiff" -m -incompatible "$old/api" "$module" 2>"$old/log") || { cat "$old/log" >&2; exit 2; }
	if [ -n "$breaks" ]; then
		printf '%s breaks programs written against %s:\n%s\n' "$module" "$base" "$breaks"
		status=1
	else
		echo "$module is compatible with $base"
	fi
done

if go test -race -count=1 ./internal/testkit/compat -run '^TestCommand' -base "$base"; then
	echo "The command's flags, exit statuses and JSON fields are compatible with $base"
else
	status=1
fi
exit "$status"
