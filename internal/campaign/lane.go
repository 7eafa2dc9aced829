package campaign

import (
	"context"
	"regexp"
	"strings"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/corpusdir"
	"github.com/ddlfuzz/ddlfuzz/internal/history/selfcheck"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/guide"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target"
)

const (
	// runLimit ends a run that the target's own limits did not, so that no lane is lost.
	runLimit = 3 * time.Minute
	// clusterRunLimit is that for a cluster, where a run also waits for other scenarios' node faults.
	clusterRunLimit = 12 * time.Minute
	// A target is given up after this many inconclusive scenarios in a row, and three for each lane.
	maxInconclusive = 20
	// outageLimit is how long a server may be out of reach.
	outageLimit = 10 * time.Minute
)

// fuzzOne runs the next scenario, and reports whether there was one.
func (c *campaign) fuzzOne(ctx context.Context, lane int) bool {
	var in input
	defer c.recoverPanic(&in.script)
	if !c.claim(&in, lane) {
		return false
	}
	copies, generated := selfcheck.Always, in.script == nil
	if generated {
		if in.script, copies = c.generate(ctx), selfcheck.WhereNeeded; in.script == nil {
			return true
		}
	}
	alone := c.sharesServer() && c.aloneFuzz.tryTake()
	began := time.Now()
	result := c.runRetrying(selfcheck.WithCopies(ctx, copies), opaque.Unwrap(c.Target), in.script, alone || in.pending)
	if alone {
		c.aloneFuzz.release(time.Since(began))
	}
	c.tellSource(in.script, result)
	if result.Verdict == replay.Inconclusive {
		if ctx.Err() == nil {
			c.countInconclusive(in.script, generated, result.Reason)
		}
		return true
	}
	record := opaque.Unwrap(result.History)
	feedback, cover := c.guide.Observe(in.script, record), selfcheck.Cover(record)
	screened := c.screenFirst(ctx, in.script, result)

	c.mu.Lock()
	defer c.mu.Unlock()
	c.count(record, feedback, alone)
	countFocus(c.folder.Run.Focus, generated, feedback)
	c.countChecks(cover, result.Verdict)
	if result.Verdict == replay.Finding {
		c.hit(c.newHit(in.script, result, screened))
		c.noteFailedSeed(in.script)
		if c.Failed != nil {
			c.Failed(in.script, result.Findings[0])
		}
	}
	if in.pending {
		c.removePending(in.key)
	}
	if c.failure == nil { // or else its finding may be unsaved, and it has to run again
		c.fail(c.saveScenario(in, feedback))
	}
	c.changed.Broadcast()
	return true
}

// sharesServer reports whether scenarios can disturb each other.
func (c *campaign) sharesServer() bool { return c.Lanes > 1 && !c.info.Deterministic }

// claim takes one scenario from the budget, and the next input if any is left.
// The last lanes wait while triage has their place on the server.
func (c *campaign) claim(in *input, lane int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	budget := c.folder.Run.Unspent
	for ; ; c.changed.Wait() {
		spent := c.TriageOnly || budget.Scenarios > 0 && c.before.Scenarios+c.started-budget.FromScenarios >= budget.Scenarios
		if spent || c.fuzzing.Err() != nil {
			c.changed.Broadcast()
			return false
		}
		if !c.sharesServer() || lane < c.Lanes-c.queue.busy {
			break
		}
	}
	c.started++
	if len(c.inputs) > 0 {
		*in, c.inputs[0], c.inputs = c.inputs[0], input{}, c.inputs[1:]
	}
	return true
}

func runLimitOf(d driver.Driver) time.Duration {
	if d.Info().Abilities.Has(feature.Crash) {
		return clusterRunLimit
	}
	return runLimit
}

func runOn(ctx context.Context, on driver.Driver, s *script.Script, alone bool, options ...replay.Option) replay.Result {
	ctx, cancel := context.WithTimeout(ctx, runLimitOf(on))
	defer cancel()
	return replay.Run(ctx, opaque.Wrap[target.Target](on), opaque.Wrap[scenario.Scenario](s), append(sharing(alone), options...)...)
}

// runRetrying is runOn that waits out an outage, and begins again if runLimit ends meanwhile.
func (c *campaign) runRetrying(ctx context.Context, on driver.Driver, s *script.Script, alone bool, options ...replay.Option) replay.Result {
	for {
		waited, began := false, time.Now()
		result := runOn(ctx, c.outage.Retrying(on, func() { waited = true }), s, alone, options...)
		if result.Verdict != replay.Inconclusive || !waited || time.Since(began) < runLimitOf(on) || ctx.Err() != nil {
			return result
		}
	}
}

func sharing(alone bool) []replay.Option {
	if alone {
		return nil
	}
	return []replay.Option{replay.Shared()}
}

func (c *campaign) count(record *trace.Trace, feedback guide.Feedback, alone bool) {
	run := c.folder.Run
	run.Scenarios++
	if alone {
		run.Alone++
	}
	if !c.unusable() {
		c.inconclusiveInARow = 0
	}
	run.Statements += int64(feedback.Statements)
	run.Modelled += int64(feedback.Modelled)
	run.Writes += int64(feedback.Writes)
	run.MidJobWrites += int64(feedback.MidJobWrites)
	run.JobsFinished += jobsFinished(record)
	for _, refusal := range model.Unsupported(record) {
		run.Unsupported.Add(refusal.Reason, 1)
	}
	run.MidJobFeatures.Add(feedback.MidJob.Intersect(c.guide.Features()), 1)
	for _, cell := range feedback.Cells {
		run.Reach.Add(cell.Phase, cell.DML, 1)
	}
}

func (c *campaign) countChecks(cover selfcheck.Coverage, verdict replay.Verdict) {
	run := c.folder.Run
	run.Judged++
	if cover.Rows || verdict == replay.Finding {
		run.RowsJudged++
	}
	for _, check := range cover.Checks {
		run.JudgedBy.Add(string(check), 1)
	}
	if cover.TwinUndecided != "" {
		run.TwinUndecided.Add(cover.TwinUndecided, 1)
	}
}

// jobsFinished counts the scenario's own jobs that succeeded. Those that make
// its tables, or hold others in the queue, would flatter the figure.
func jobsFinished(record *trace.Trace) int64 {
	names := map[string]bool{}
	for i := range record.Steps {
		for _, update := range record.Steps[i].Updates {
			for _, job := range update.Jobs {
				if job.Ended() && job.Err == nil {
					names[job.Name] = true
				}
			}
		}
	}
	return int64(len(names))
}

// saveScenario saves what a later start needs to know of a scenario that ran.
func (c *campaign) saveScenario(in input, feedback guide.Feedback) error {
	if feedback.Kept {
		if err := c.folder.Keep(in.script, feedback.Tuples); err != nil {
			return err
		}
	}
	if in.key != "" {
		return c.folder.Note(corpusdir.Entry{Key: in.key})
	}
	return nil
}

func (c *campaign) countInconclusive(s *script.Script, generated bool, reason string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	countFocus(c.folder.Run.Focus, generated, guide.Feedback{})
	c.folder.Run.Scenarios++
	if c.folder.Run.CountInconclusive(generalize(reason), 1) {
		example := &script.Script{Headers: []script.Header{{Key: "title", Value: "inconclusive: " + printable.OneLine(reason)}}, Ops: s.Ops}
		_, _, err := c.folder.Inconclusive().Put(example)
		c.fail(err)
	}
	c.lastReason = reason
	if c.inconclusiveInARow++; c.unusable() {
		c.abort()
	}
}

func (c *campaign) unusable() bool { return c.inconclusiveInARow >= maxInconclusive+3*c.Lanes }

// specifics matches what differs between two cases of one cause: the line, names and numbers.
var specifics = regexp.MustCompile(`^(line|operation) \d+: |[Ee]rror \d+|ddlfuzz_\w+|'[^' ]*'|\d+(\.\d+)*`)

// generalize returns a reason without its specifics, so that like reasons are counted together.
func generalize(reason string) string {
	general := []rune(specifics.ReplaceAllStringFunc(printable.OneLine(reason), func(match string) string {
		switch {
		case strings.HasSuffix(match, ": "):
			return ""
		case strings.HasPrefix(match[1:], "rror "):
			return match
		default:
			return "…"
		}
	}))
	return string(general[:min(len(general), 200)])
}
