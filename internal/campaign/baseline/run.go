package baseline

import (
	"fmt"
	"maps"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/cause"
	"github.com/ddlfuzz/ddlfuzz/internal/history/selfcheck"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/replay"
)

// Run is what a comparison needs of one run of a scenario.
type Run struct {
	verdict  replay.Verdict
	reason   string
	failures []failure
	lines    []line
	// lacks holds the scenario's features that the server turned out not to have. It may accept and ignore one.
	lacks feature.Set
	// twinned is set if a serial twin was run, and twinUndecided says why one gave no verdict.
	twinned       bool
	twinUndecided string
}

type failure struct {
	signature string
	// after counts the scenario's own lines that had begun.
	after int
}

// line is what became of one of the scenario's own operations.
type line struct {
	op      script.Op
	outcome trace.Outcome
	note    string
	// refusal is set if the server does not support the statement.
	refusal *trace.Error
	// jobs holds the phase of each job that had left the queue when the line began.
	jobs map[string]script.Phase
}

// The errors by which a server tells a client that it lacks something.
const notYet, unknownVariable trace.Code = 1235, 1193

// Of returns the run with this result, on a server that lacks these features.
func Of(result replay.Result, lacks feature.Set) Run {
	r := Run{verdict: result.Verdict, reason: result.Reason}
	if result.Verdict == replay.Inconclusive {
		return r
	}
	record := opaque.Unwrap(result.History)
	begun, jobs := make([]int, len(record.Steps)), map[string]script.Phase{}
	for i, step := range record.Steps {
		if !step.Implied {
			own := line{op: step.Op, outcome: step.Outcome, note: step.Note, jobs: maps.Clone(jobs)}
			if got := step.Result; got != nil && got.Err != nil && slices.Contains([]trace.Code{trace.Unsupported, notYet, unknownVariable}, got.Err.Code) {
				own.refusal = got.Err
			}
			if r.lines = append(r.lines, own); !lacks.Empty() {
				r.lacks = r.lacks.Union(step.Op.Uses().Intersect(lacks))
			}
		}
		begun[i] = len(r.lines)
		for _, update := range step.Updates {
			for _, j := range update.Jobs {
				jobs[j.Name] = j.Phase
			}
		}
	}
	for _, refusal := range model.Unsupported(record) {
		if n := begun[refusal.Step]; n > 0 {
			r.lines[n-1].refusal = refusal.Err
		}
	}
	for _, f := range result.Findings {
		after := len(r.lines)
		if f.Step >= 0 && f.Step < len(begun) {
			after = begun[f.Step]
		}
		r.failures = append(r.failures, failure{f.Signature, after})
	}
	if r.twinned = len(record.Twins) > 0; result.Verdict == replay.Pass {
		r.twinUndecided = selfcheck.Cover(record).TwinUndecided
	}
	return r
}

// Failed reports whether the run gave a finding.
func (r Run) Failed() bool { return len(r.failures) > 0 }

// Conclusive reports whether the run passed or failed.
func (r Run) Conclusive() bool { return r.verdict != replay.Inconclusive }

// shows reports whether r has the first finding of failed. Two builds may word one fault differently, but then at the same line.
func (r Run) shows(failed Run) bool {
	first := failed.failures[0]
	want := cause.SymptomOf(first.signature)
	return slices.ContainsFunc(r.failures, func(f failure) bool {
		got := cause.SymptomOf(f.signature)
		return got == want || got.Akin(want) && f.after == first.after
	})
}

// objection says why r, which is conclusive and does not show the finding of failed, does not clear its build of it.
// It is empty if r passed, and had done all that failed did up to the finding. With mayWait, it also is
// if r held a job back where failed let it move, since the fault is then that the job no longer waits.
func (r Run) objection(failed Run, mayWait bool) string {
	switch {
	case !r.lacks.Empty():
		return "lacks " + r.lacks.String()
	case r.Failed():
		return "fails in another way: " + r.failures[0].signature
	case failed.twinned && r.twinUndecided != "":
		return "gave no verdict from the serial twin: " + r.twinUndecided
	}
	for i, want := range failed.lines[:min(failed.failures[0].after, len(r.lines))] {
		if moves := want.op.Verb == script.Advance || want.op.Verb == script.Step; mayWait && moves && want.outcome == trace.Ran && r.lines[i].outcome == trace.Blocked {
			return ""
		}
		if why := r.lines[i].fallsShortOf(want); why != "" {
			return why
		}
	}
	return ""
}

func (l line) fallsShortOf(want line) string {
	const longest = 80
	quoted := `"` + printable.Clip(printable.OneLine(l.op.String()), longest) + `"`
	switch verb := l.op.Verb; {
	case l.refusal != nil && want.refusal == nil:
		return fmt.Sprintf("does not support %s: %s", quoted, l.refusal)
	case verb == script.Advance && l.op.Phase != script.Done && want.outcome == trace.Ran && l.outcome != trace.Ran:
		return fmt.Sprintf("does not reach the phase of %s: %s", quoted, l.note)
	case slices.Contains([]script.Verb{script.Advance, script.Step, script.Check, script.Expect}, verb):
		return ""
	}
	// A step names no phase, so on a build with other phases the lines after it test something else.
	for _, job := range slices.Sorted(maps.Keys(want.jobs)) {
		if phase := want.jobs[job]; phase != script.Queued && phase != script.Done && l.jobs[job] != phase {
			return fmt.Sprintf("does not reach the same phase: at %s, %s is %s and not %s", quoted, job, l.jobs[job], phase)
		}
	}
	return ""
}
