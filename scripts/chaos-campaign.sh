#!/bin/sh
# Runs the chaos suite on many seeds, and prints the totals.
#
#   scripts/chaos-campaign.sh SEEDS [DURATION [BACKEND [PARALLEL [FLAG...]]]]
#
# SEEDS is a count or a range, such as 60 or 101-160. The defaults are 20s,
# process and 1. Any FLAG goes to redfence-chaos. Each run is kept in a new
# folder under OUT (default out/). The exit code is that of redfence-chaos.
set -eu

usage() {
	sed -n '4,8s/^# \{0,1\}//p' "$0" >&2
	exit 2
}

[ $# -ge 1 ] || usage
case $1 in
*[!0-9-]* | -* | *- | *-*-* | '') usage ;;
*-*) first=${1%-*} last=${1#*-} ;;
*) first=1 last=$1 ;;
esac
[ "$first" -le "$last" ] || usage
duration=${2:-20s} backend=${3:-process} parallel=${4:-1}
shift $(($# < 4 ? $# : 4))

root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${OUT:=$root/out}"
dir=$(mktemp -d "$(cd "$OUT" && pwd)/chaos-$backend-XXXXXX")
go -C "$root" build -o "$dir/redfence-chaos" ./cmd/redfence-chaos || exit 2
echo "runs are in $dir"

# shellcheck disable=SC2016 # the inner shell expands them
seq "$first" "$last" | xargs -P "$parallel" -I '{}' sh -c '
	dir=$1 seed=$2
	shift 2
	code=0
	"$dir/redfence-chaos" --seed "$seed" --out "$dir/$seed" "$@" >"$dir/$seed.log" 2>&1 || code=$?
	echo "seed=$seed exit=$code $(grep ^verdict= "$dir/$seed.log" || tail -n 1 "$dir/$seed.log")"
' run "$dir" '{}' --duration "$duration" --backend "$backend" "$@" | awk -v want=$((last - first + 1)) '
	{
		print
		fflush()
		for (i = 1; i <= NF; i++) if (split($i, pair, "=") == 2) sum[pair[1]] += pair[2]
		held += $2 == "exit=0"
		violated += $2 == "exit=1"
	}
	END {
		printf "runs=%d held=%d violated=%d inconclusive=%d", want, held, violated, want - held - violated
		printf " grants=%d faults=%d stale_writes=%d violations=%d excused=%d\n",
			sum["grants"], sum["faults"], sum["stale_writes"], sum["violations"], sum["excused"]
		exit violated ? 1 : held < want ? 2 : 0
	}'
