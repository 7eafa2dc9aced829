package replay

import (
	"github.com/ddlfuzz/ddlfuzz/history"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

// Verdict is how a run ended.
type Verdict string

// The verdicts. Trouble in the harness is never a finding, and never a pass.
const (
	Pass         Verdict = "pass"
	Finding      Verdict = "finding"
	Inconclusive Verdict = "inconclusive"
)

// Result is the judged outcome of one run.
type Result struct {
	Verdict Verdict
	// Findings has the one that says most about the cause first.
	Findings []oracle.Finding
	// Reason says why the run was inconclusive.
	Reason string
	// History holds as much as ran. It is never nil.
	History *history.History
}
