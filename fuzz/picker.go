package fuzz

import (
	"hash/maphash"

	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/library"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

const (
	// A base runs first with at most firstEdits, much as the generator meant it.
	firstEdits = 2
	// While new bases keep coming, one that has run gets one run for every newPerRepeat of those.
	newPerRepeat = 4
	// patience is how many inputs in a row are passed over before new bases count as used up.
	patience = 64
	// The first dialect gets one run for every libraryPerOther of the library. Its inputs count only
	// once they are otherStreak in a row, and so mutants of one of them, not of a damaged prefix.
	libraryPerOther, otherStreak = 10, 16
	// maxRemembered bounds the scenarios that are known to have run.
	maxRemembered = 1 << 20
)

// picker chooses which of Go's mutants a worker runs. Go offers thousands in the time of one run on a server.
type picker struct {
	info driver.Info
	// bases holds those that have run, and whether they may run again.
	bases     map[library.Base]bool
	scenarios map[uint64]struct{}
	seed      maphash.Seed

	firsts, repeats, others int // runs
	passedOver, othersInRow int // inputs
}

func newPicker(info driver.Info) *picker {
	return &picker{info: info, bases: map[library.Base]bool{}, scenarios: map[uint64]struct{}{}, seed: maphash.MakeSeed()}
}

// mutated tells a mutant from a seed or a stored input, which must always run. Go does not say which an input is,
// but it mutates in a buffer of many megabytes. If that ever changes, every input runs.
func mutated(data []byte) bool { return cap(data)-len(data) > 1<<24 }

// wants reports whether an input is worth decoding.
func (p *picker) wants(data []byte) bool {
	in, ok := library.Read(data)
	if !ok {
		p.othersInRow++
		return p.othersInRow > otherStreak && p.others*libraryPerOther < p.firsts+p.repeats
	}
	p.othersInRow = 0
	p.passedOver++
	again, ran := p.bases[in.Base]
	switch {
	// What runs may join the corpus, and an input far from the whole length has few mutants that mean something new.
	case len(data) < library.Length-8 || len(data) > library.Length+16:
		return false
	case in.ForSimulator() == p.info.Abilities.Has(feature.RawSQL):
		return false
	case !ran:
		return in.Edits <= firstEdits
	}
	return again && (p.info.Deterministic || p.repeats*newPerRepeat < p.firsts || p.passedOver > patience)
}

// begin notes that an input's scenario is to run. It reports false if that has run before.
func (p *picker) begin(data []byte, s *script.Script) bool {
	key := maphash.String(p.seed, s.String())
	if _, ran := p.scenarios[key]; ran {
		return false
	}
	if len(p.scenarios) >= maxRemembered {
		clear(p.scenarios)
	}
	p.scenarios[key], p.passedOver = struct{}{}, 0
	in, ok := library.Read(data)
	switch _, ran := p.bases[in.Base]; {
	case !ok:
		p.others++
	case ran:
		p.repeats++
	default:
		p.firsts++
		p.bases[in.Base] = true
	}
	return true
}

// retire ends the runs of an input's base, which did not pass. Its other edits would mostly end the same way.
func (p *picker) retire(data []byte) {
	if in, ok := library.Read(data); ok {
		p.bases[in.Base] = false
	}
}
