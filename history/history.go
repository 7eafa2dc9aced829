// Package history holds all that was observed while a scenario ran. The oracle
// is a pure function of it, so a saved history can be judged with no database.
package history

import (
	"github.com/ddlfuzz/ddlfuzz/internal/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/trace"
)

// History is the record of one run.
type History opaque.Box[*trace.Trace]
