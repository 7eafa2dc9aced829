// Package library is the second dialect of fuzz inputs. An input names a base, which is a scenario that the
// generators wrote, and then a few edits to its lines. docs/go-fuzz.md describes the format.
//
// Users store inputs, so a volume of bases is never rewritten, and nothing here may change what an input
// means. The vocabulary grows by a new volume, which the program in the folder write makes.
package library

import (
	"bytes"
	"compress/gzip"
	_ "embed"
	"fmt"
	"io"
	"strings"
	"sync"
)

// A volume's text is its bases, each after one of these lines. They say for which target it was written.
const (
	TiDBHeading      = "# tidb\n"
	SimulatorHeading = "# simulator\n"
)

//go:embed a.txt.gz
var volumeA []byte

// Volume is the letter of a volume.
type Volume byte

// Latest is the volume from which a search starts.
const Latest Volume = 'A'

var volumes = map[Volume]func() []base{
	'A': sync.OnceValue(func() []base { return unpack(volumeA) }),
}

type base struct {
	text      string
	simulator bool
}

// unpack puts the empty scenario first, as base 0.
func unpack(compressed []byte) []base {
	var text strings.Builder
	r, err := gzip.NewReader(bytes.NewReader(compressed))
	if err == nil {
		_, err = io.Copy(&text, r) //nolint:gosec // the file is embedded
	}
	if err != nil {
		panic(fmt.Sprintf("an embedded volume of scenarios is damaged: %v", err))
	}
	var bases []base
	for entry := range strings.SplitSeq("\n"+text.String(), "\n# ") {
		heading, lines, _ := strings.Cut(entry, "\n")
		bases = append(bases, base{text: lines, simulator: "# "+heading+"\n" == SimulatorHeading})
	}
	return bases
}

// Base is one scenario of the library.
type Base struct {
	Volume Volume
	Number int
}

// Bases returns those of a volume, but for the empty one.
func (v Volume) Bases() []Base {
	bases := make([]Base, len(volumes[v]())-1)
	for i := range bases {
		bases[i] = Base{v, i + 1}
	}
	return bases
}

// ForSimulator reports whether b keeps to the simulator's SQL, as few of those for TiDB do.
func (b Base) ForSimulator() bool { return b.entry().simulator }

func (b Base) entry() base { return volumes[b.Volume]()[b.Number] }
