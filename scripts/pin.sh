#!/usr/bin/env bash
# Usage: pin.sh REVISION MODULE...
# Has each module require the root module at a commit or tag. In the checkout a
# replace line hides that requirement, and users get exactly it.
#
# A commit's pseudo-version names its hash, so pin again after a rebase. A commit
# that has a version tag is pinned by the tag, which can be put on the new commit.
set -euo pipefail
. scripts/local-origin.sh
commit=$(git rev-parse --verify "$1^{commit}")
version=$(go -C / list -m -f '{{.Version}}' "$root@$commit")
shift

for module in "$@"; do
	go -C "$module" mod edit -require "$root@$version"
	echo "$module requires $version"
done
