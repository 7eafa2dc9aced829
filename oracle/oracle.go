// Package oracle judges a history: it says which guarantees broke. It is a pure
// function of the history, and needs no database.
package oracle

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/history"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
)

// evidence is a history, and what the row model made of it.
type evidence struct {
	*trace.Trace
	*model.Report
}

// Judge returns the findings of h, one for each signature. The first is the one
// that says most about the cause: lasting damage comes before the errors that
// follow from it.
func Judge(h *history.History) []Finding {
	record := opaque.Unwrap(h)
	e := evidence{record, model.Follow(record)}
	var findings []Finding
	add := func(guarantees ...func(evidence) []Finding) {
		for _, guarantee := range guarantees {
			for _, f := range guarantee(e) {
				if !slices.ContainsFunc(findings, func(g Finding) bool { return g.Signature == f.Signature }) {
					findings = append(findings, f)
				}
			}
		}
	}
	add(serverDied, indexVanished, unmodelledIndexVanished, duplicateKey, wrongSchema, unmodelledLeftovers,
		wrongScan, indexMismatch, unexpectedError, wrongResult, missingError, jobStuck, panicked)
	// The checks that need no model would say again, less exactly, what has been found already.
	if len(findings) == 0 {
		add(selfChecks)
	}
	add(unmetExpectation)
	return findings
}

// found starts a finding. The pattern must hold no names, values or ids.
func found(kind Kind, step int, pattern, title string) Finding {
	return Finding{Kind: kind, Step: step, Signature: string(kind) + ": " + pattern, Title: title}
}

// deviations turns each deviation of the given kinds into a finding.
func (e evidence) deviations(describe func(model.Deviation) Finding, kinds ...model.DeviationKind) []Finding {
	var findings []Finding
	for _, d := range e.Deviations {
		if slices.Contains(kinds, d.Kind) {
			findings = append(findings, describe(d))
		}
	}
	return findings
}

// eachTable visits every table that a check read.
func (e evidence) eachTable(visit func(step int, view *trace.View, t *trace.TableView)) {
	for step := range e.Steps {
		for v := range e.Steps[step].Views {
			view := &e.Steps[step].Views[v]
			for i := range view.Tables {
				visit(step, view, &view.Tables[i])
			}
		}
	}
}
