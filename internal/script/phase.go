package script

import "github.com/ddlfuzz/ddlfuzz/internal/enum"

// Phase is a point at which a job can be held.
type Phase uint8

// The phases, in the order of an index build. A drop goes Queued, WriteOnly,
// DeleteOnly, DeleteReorg, Done.
const (
	Queued Phase = iota
	DeleteOnly
	WriteOnly
	Backfill
	BeforeImport
	BeforeMerge
	Merge
	Public
	DeleteReorg
	Done
)

var phaseNames = [...]string{
	"queued", "delete-only", "write-only", "backfill", "before-import",
	"before-merge", "merge", "public", "delete-reorg", "done",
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

// Has reports whether p is in the set.
func (s Phases) Has(p Phase) bool { return s&(1<<p) != 0 }
