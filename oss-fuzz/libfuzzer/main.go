//go:build gofuzz

// Libfuzzer is the C archive that oss-fuzz/build.sh links with libFuzzer.
//
// It hands a target the input as it stands. OSS-Fuzz's adapter for native Go
// targets reads a length from the front first, so its crash files would mean
// something else to "ddlfuzz replay".
package main

// #include <stddef.h>
// #include <stdint.h>
import "C"

import (
	"unsafe"

	"github.com/ddlfuzz/ddlfuzz/oss-fuzz/entry"
)

// name is set by the linker.
var name string

var targets = map[string]func([]byte) int{
	"FuzzDDLInterleave": entry.FuzzDDLInterleave,
	"FuzzScenario":      entry.FuzzScenario,
	"FuzzHistory":       entry.FuzzHistory,
	"FuzzKnown":         entry.FuzzKnown,
}

//export LLVMFuzzerTestOneInput
func LLVMFuzzerTestOneInput(data *C.uint8_t, size C.size_t) C.int {
	return C.int(targets[name](C.GoBytes(unsafe.Pointer(data), C.int(size))))
}

func main() {}
