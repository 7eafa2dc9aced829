package fuzz

import "testing"

// FuzzDDLInterleave fuzzes the target that DDLFUZZ_TARGET names, by default the
// simulator. Without -fuzz it runs the seeds.
//
// It is in package fuzz, and needs no TestMain, so that tools which turn native
// fuzz targets into libFuzzer binaries can build it.
func FuzzDDLInterleave(f *testing.F) {
	if !testing.Testing() {
		// Such a binary runs this body for each input, and ignores seeds and cleanups.
		f.Fuzz(func(_ *testing.T, data []byte) { libFuzzerInput(data) })
		return
	}
	runOwned(f, openFromEnvironment, targetSpec())
}
