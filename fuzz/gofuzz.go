//go:build gofuzz

package fuzz

// LibFuzzerInput is FuzzDDLInterleave for one input of libFuzzer. It exists only
// under the gofuzz tag, for oss-fuzz/build.sh.
func LibFuzzerInput(data []byte) { libFuzzerInput(data) }
