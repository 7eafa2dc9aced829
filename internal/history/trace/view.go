package trace

import (
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/text/enum"
)

// View is what a check saw on one node.
type View struct {
	Node    script.Node `json:"node"`
	Catalog Catalog     `json:"catalog"` // as this node has it
	Tables  []TableView `json:"tables"`  // in the catalog's order
}

// TableView is one table, read in one snapshot.
type TableView struct {
	Name string `json:"name"`
	// Scan is every public column of every row, read with no secondary index.
	Scan   Result  `json:"scan"`
	Probes []Probe `json:"probes,omitempty"`
	// Covered holds, for each partial unique index, the rows of Scan that the server says meet its condition.
	Covered map[string]Result `json:"covered,omitempty"`
	// Audit is the complaint of the engine's own checker, such as ADMIN CHECK TABLE.
	Audit *Error `json:"audit,omitempty"`
	// Partitions holds the rows of each partition, in the catalog's order, where a scan was asked for them.
	Partitions []Result `json:"partitions,omitempty"`
	// Create is the table's definition as SQL, if the engine prints one. Older histories have it only after raw SQL.
	Create string `json:"create,omitempty"`
}

// Probe is one question, put once through an index and once to the table. A full read or a
// lookup whose plan did not use the index is not recorded. Index is empty where the planner chose.
type Probe struct {
	Index string    `json:"index"`
	Kind  ProbeKind `json:"kind"`
	Query string    `json:"query,omitempty"` // the read through the index, for people
	// Reference is the read that ViaTable answers. Older histories, and some engines, have none.
	Reference string `json:"reference,omitempty"`
	ViaIndex  Result `json:"via_index"`
	ViaTable  Result `json:"via_table"`
}

// ProbeKind is the way in which a probe reads its index.
type ProbeKind uint8

// The kinds of probe.
const (
	// FullRead reads every entry, from the index alone where it can.
	FullRead ProbeKind = iota
	// Lookup seeks keys that the table holds, with MEMBER OF in a multi-valued index.
	Lookup
	// RangeRead asks for an index under an inequality or a test for NULL.
	RangeRead
	// PlannedRead names no index, so that the planner may seek by the handle and prune partitions.
	PlannedRead
	// ClientRead is a client's query, asked again through an index, with no hint, or as written. It may read other tables too.
	ClientRead
)

var probeNames = [...]string{"full-read", "lookup", "range-read", "planned-read", "client-read"}

func (k ProbeKind) String() string { return probeNames[k] }

// MarshalText returns the kind's name.
func (k ProbeKind) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

// UnmarshalText reads a kind's name.
func (k *ProbeKind) UnmarshalText(text []byte) error {
	return enum.Unmarshal(k, "kind of probe", probeNames[:], text)
}
