//go:build gofuzz

// Package entry holds the project's fuzz targets in the form that libFuzzer
// calls: bytes in, a panic on a failure.
package entry

import (
	"bytes"
	"fmt"

	"github.com/ddlfuzz/ddlfuzz/fuzz"
	"github.com/ddlfuzz/ddlfuzz/history"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/known"
	"github.com/ddlfuzz/ddlfuzz/scenario"
)

// FuzzDDLInterleave runs the scenario that data decodes to.
func FuzzDDLInterleave(data []byte) int {
	fuzz.LibFuzzerInput(data)
	return 0
}

// FuzzScenario checks that a scenario's canonical text, with its SQL, reads back as itself.
func FuzzScenario(data []byte) int {
	s, err := scenario.Parse("input", data)
	if err != nil {
		return 0
	}
	again, err := scenario.Parse("canonical", []byte(s.String()))
	if err != nil || again.String() != s.String() {
		panic(fmt.Sprintf("the canonical text does not read back (%v):\n%s", err, s))
	}
	return 0
}

// FuzzHistory checks that a history which loads can be printed.
func FuzzHistory(data []byte) int {
	if h, err := history.Load(bytes.NewReader(data)); err == nil {
		_ = h.String()
	}
	return 0
}

// FuzzKnown checks that each entry of a list of known findings reads back as itself.
func FuzzKnown(data []byte) int {
	list, _ := known.Parse("input", data)
	for _, e := range list {
		e.Bug = nil
		again, err := known.Parse("entry", []byte(e.String()))
		if err != nil || len(again) != 1 || again[0] != e {
			panic(fmt.Sprintf("the entry does not read back (%v):\n%s", err, e))
		}
	}
	return 0
}
