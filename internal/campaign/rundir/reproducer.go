package rundir

import (
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro/plain"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

// Plan returns the finding as plain SQL steps, with what came of trying them. An error says why SQL cannot express it.
func (f *Finding) Plan() (*plain.Plan, error) {
	p, err := plain.For(f.Scenario, opaque.Unwrap(f.History), append([]oracle.Finding{f.Finding}, f.Others...))
	if err == nil {
		p.Recall(f.SQLTrial)
	}
	return p, err
}
