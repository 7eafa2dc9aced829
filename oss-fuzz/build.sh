#!/bin/bash
# Copyright 2026 Google LLC
#
# Licensed under the Apache License, Version 2.0 (the "License");
# you may not use this file except in compliance with the License.
# You may obtain a copy of the License at
#
#     http://www.apache.org/licenses/LICENSE-2.0
#
# Unless required by applicable law or agreed to in writing, software
# distributed under the License is distributed on an "AS IS" BASIS,
# WITHOUT WARRANTIES OR CONDITIONS OF ANY KIND, either express or implied.
# See the License for the specific language governing permissions and
# limitations under the License.
#
################################################################################

# Builds the libFuzzer binaries, their options and their seed zips into $OUT.
# OSS-Fuzz and ClusterFuzzLite set the variables below. Elsewhere it needs clang:
#
#	OUT=/tmp/fuzzers oss-fuzz/build.sh [TARGET...]
set -euo pipefail

: "${OUT:?set OUT to the folder for the binaries}"
: "${CXX:=clang++}" "${CXXFLAGS:=}" "${LIB_FUZZING_ENGINE:=-fsanitize=fuzzer}" "${SANITIZER:=}"
mkdir -p "$OUT"
OUT=$(cd "$OUT" && pwd)

# Those services run a copy of this file from outside the checkout, which is their working directory.
if [ -f "$(dirname "$0")/../go.mod" ]; then
	cd "$(dirname "$0")/.."
fi
module=$(go list -m)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

if [ $# -eq 0 ]; then
	set -- FuzzDDLInterleave FuzzScenario FuzzHistory FuzzKnown
fi
go run ./oss-fuzz/seeds "$scratch"

for target; do
	if [ ! -f "$scratch/${target}_seed_corpus.zip" ]; then
		echo "unknown target $target: the targets are the functions of oss-fuzz/entry" >&2
		exit 2
	fi
	cp "$scratch/${target}_seed_corpus.zip" "$OUT/"
	if [ "$SANITIZER" = coverage ]; then
		compile_go_fuzzer "$module/oss-fuzz/entry" "$target" "$target" gofuzz
		continue
	fi
	# Only this project's code guides the fuzzer: the standard library's would be noise.
	go build -buildmode=c-archive -buildvcs=false -tags gofuzz,libfuzzer -gcflags "$module/...=-d=libfuzzer" \
		-ldflags "-X main.name=$target" -o "$scratch/$target.a" ./oss-fuzz/libfuzzer
	# shellcheck disable=SC2086 # each holds several flags
	$CXX $CXXFLAGS $LIB_FUZZING_ENGINE "$scratch/$target.a" -o "$OUT/$target"
done

# In neither dialect does an input's meaning often reach further than this.
printf '[libfuzzer]\nmax_len = 1024\n' >"$OUT/FuzzDDLInterleave.options"
