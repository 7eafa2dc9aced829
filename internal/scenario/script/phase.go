package script

import "github.com/ddlfuzz/ddlfuzz/internal/text/enum"

// Phase is a point at which a job can be held.
type Phase uint8

// The phases, in the order of a change that builds something. A drop goes Queued,
// WriteOnly, DeleteOnly, DeleteReorg, Done.
const (
	Queued Phase = iota
	// Precheck: writes must fit a column's new type, and the stored values will decide how it is changed.
	Precheck
	DeleteOnly
	WriteOnly
	Backfill
	BeforeImport
	BeforeMerge
	Merge
	// Merged: the temporary index has been merged and is no longer written, but the index is not yet public.
	Merged
	// Ready: each change of an ALTER with several is prepared, and none shows yet.
	Ready
	Public
	// OldDeleteOnly: the column and the indexes that a change has replaced take only deletes.
	OldDeleteOnly
	DeleteReorg
	Done
)

var phaseNames = [...]string{
	"queued", "precheck", "delete-only", "write-only", "backfill", "before-import",
	"before-merge", "merge", "merged", "ready", "public", "old-delete-only", "delete-reorg", "done",
}

func (p Phase) String() string { return phaseNames[p] }

// MarshalText returns the phase as a file spells it.
func (p Phase) MarshalText() ([]byte, error) { return []byte(p.String()), nil }

// UnmarshalText reads a phase in its canonical spelling.
func (p *Phase) UnmarshalText(text []byte) error {
	return enum.Unmarshal(p, "phase", phaseNames[:], text)
}

// Phases is a set of phases.
type Phases uint16

// PhasesOf returns the set of the given phases.
func PhasesOf(phases ...Phase) Phases {
	var set Phases
	for _, p := range phases {
		set |= 1 << p
	}
	return set
}

// List returns the phases of the set, in order.
func (s Phases) List() (list []Phase) {
	for p := range Done + 1 {
		if s.Has(p) {
			list = append(list, p)
		}
	}
	return list
}

// Has reports whether p is in the set.
func (s Phases) Has(p Phase) bool { return s&(1<<p) != 0 }
