// Package history holds all that was observed while a scenario ran. The oracle
// is a pure function of it, so a saved history can be judged with no database.
package history

import (
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/history/transcript"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
)

// History is the record of one run.
type History opaque.Box[*trace.Trace]

// String returns the transcript: each step with what came of it. It is for
// people, and its wording may change; Save writes the form for programs.
func (h *History) String() string { return transcript.String(opaque.Unwrap(h)) }
