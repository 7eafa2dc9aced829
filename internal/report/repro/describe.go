package repro

import (
	"cmp"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

// Of describes a run of s. It asserts against the first of the findings that SQL can show. With no
// findings, it asserts what the run was seen to do right. Its error is an *Unwritable.
func Of(s *script.Script, record *trace.Trace, findings []oracle.Finding) (*Reproducer, error) {
	r := &Reproducer{Title: s.Header("title"), Source: s.Header("source"), Engine: record.Engine}
	if len(findings) == 0 {
		t := newTimeline(record)
		t.assertAll()
		r.Steps = t.steps
		return r, nil
	}
	for i := range findings {
		if t := newTimeline(record); t.assertAgainst(findings[i]) {
			r.Finding, r.Steps, r.Title = &findings[i], t.steps, cmp.Or(r.Title, findings[i].Title)
			r.Steps = r.Steps[:slices.Index(r.Steps, r.Bug())+1]
			if r.Finding.Kind == oracle.Crash {
				r.Crash = record.Crash
			}
			return r, nil
		}
	}
	return nil, &Unwritable{"no SQL statement shows this finding: " + findings[0].Title}
}
