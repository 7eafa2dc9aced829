package oracle

// Kind names the guarantee that broke.
type Kind string

// The kinds of finding.
const (
	IndexMismatch   Kind = "index-mismatch"
	IndexVanished   Kind = "index-vanished"
	DuplicateKey    Kind = "duplicate-key"
	WrongRows       Kind = "wrong-rows"
	UnexpectedError Kind = "unexpected-error"
	MissingError    Kind = "missing-error"
	WrongSchema     Kind = "wrong-schema"
	JobStuck        Kind = "job-stuck"
	Crash           Kind = "crash"
)

// Guarantee states what must hold, in one sentence. It is empty for an unknown kind.
func (k Kind) Guarantee() string {
	switch k {
	case IndexMismatch:
		return "A read through a public index equals the table scan."
	case IndexVanished:
		return "An index stays public, with its id, unless a job's own effect removes or rebuilds it."
	case DuplicateKey:
		return "No two rows share a public unique key."
	case WrongRows:
		return "The table and each read hold what the row model says."
	case UnexpectedError:
		return "Each error has a cause in the model."
	case MissingError:
		return "What the model must refuse is refused."
	case WrongSchema:
		return "On each node, the schema is what the successful jobs made, and the others left no trace."
	case JobStuck:
		return "A job ends unless something holds it."
	case Crash:
		return "The server stays up, and its log has no panic."
	}
	return ""
}

// Finding is one broken guarantee.
type Finding struct {
	Kind Kind `json:"kind"`
	// Signature is made from the evidence alone, with no names, values or ids.
	Signature string `json:"signature"`
	// Title and Detail are for people.
	Title  string `json:"title"`
	Detail string `json:"detail,omitempty"`
	// Step is the position in the history, from 0, of the step that showed it.
	Step int `json:"step"`
	// Want and Got are the two sides that should have been equal, if the evidence is rows.
	Want Side `json:"want,omitzero"`
	Got  Side `json:"got,omitzero"`
}

// Side is one of two sets of rows that were compared.
type Side struct {
	Name string   `json:"name"`           // such as "table t" or "index i"
	Rows []string `json:"rows,omitempty"` // all of them, sorted
	Only []string `json:"only,omitempty"` // those that the other side lacks
}
