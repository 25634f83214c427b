#!/usr/bin/env bash
# Usage: test.sh "MODULE..." [GO-TEST-FLAG...]
# Runs every module's tests, and names those that were skipped. In CI a skip fails.
set -euo pipefail
modules=$1
shift
log=$(mktemp)
trap 'rm -f "$log"' EXIT

status=0
for module in $modules; do
	go -C "$module" test -v "$@" ./... 2>&1 | tee -a "$log" | grep --line-buffered -E '^(ok|FAIL|panic)' || status=1
done

count() { grep -cE "^ *--- $1" "$log" || true; }

# said RESULT prints each test with that result, after what it logged.
said() {
	awk -v result="$1:" '
		/^=== (RUN|CONT|NAME|PAUSE)/ { test = $3; next }
		$1 == "---" { if ($2 == result) printf "%s %s\n%s", $2, $3, text[$3]; delete text[$3]; test = ""; next }
		test != "" { text[test] = text[test] $0 "\n" }' "$log"
}

if [ "$status" != 0 ]; then
	if [ "$(count FAIL)" = 0 ]; then grep -vE '^ *(===|--- PASS)' "$log" | tail -n 300; else said FAIL; fi
	cp "$log" "$log.failed"
	echo "The whole output is in $log.failed"
fi
if [ "$(count SKIP)" != 0 ]; then
	echo "Left out on this machine:"
	said SKIP
	if [ -n "${CI:-}" ]; then
		echo "In CI a skipped test fails."
		status=1
	fi
fi
echo "$(count PASS) passed, $(count FAIL) failed, $(count SKIP) skipped"
exit "$status"
