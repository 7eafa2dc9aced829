#!/bin/bash
# Checks the binaries that build.sh put in the folder $1: each passes its seeds, and
# FuzzDDLInterleave finds a defect from an empty corpus, in a file that ddlfuzz replays.
set -euo pipefail

out=$(cd "${1:?usage: check.sh FOLDER}" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
(cd "$(dirname "$0")/.." && go build -buildvcs=false -o "$scratch/ddlfuzz" ./cmd/ddlfuzz)
cd "$scratch"
unset DDLFUZZ_TARGET DDLFUZZ_KNOWN

fail() {
	tail -n 60 log >&2
	echo "$1" >&2
	exit 1
}

for zip in "$out"/*_seed_corpus.zip; do
	target=$(basename "$zip" _seed_corpus.zip)
	unzip -q "$zip" -d "$target"
	"$out/$target" -runs=0 "$target" >log 2>&1 || fail "$target fails on its seeds"
	echo "$target passes its seeds"
done

defect=sim:rollback-by-name
if DDLFUZZ_TARGET=$defect "$out/FuzzDDLInterleave" -seed=1 -len_control=0 -max_len=128 -runs=200000 -print_final_stats=1 >log 2>&1; then
	fail "FuzzDDLInterleave did not find $defect"
fi
grep number_of_executed_units log || true
./ddlfuzz replay --target $defect crash-* >>log 2>&1 && fail "the crash file passes on $defect"
grep ': finding: index-vanished' log || fail "the crash file does not replay as index-vanished"
