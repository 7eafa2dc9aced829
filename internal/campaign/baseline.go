package campaign

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/baseline"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/health"
	"github.com/ddlfuzz/ddlfuzz/internal/history/selfcheck"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/textgen"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/target"
)

// Grouping is approximate, so a regression could hide among the hits of an older bug. Each failing scenario
// is therefore screened by a run on the baseline, and only those that do alike there share a group.

const (
	// regressionRuns is how many runs on each build confirm a regression.
	regressionRuns = 10
	// mostComparisons bounds those that go on at once.
	mostComparisons = 8
	// baselineOutageLimit is how long the baseline may be out of reach. The fuzzing waits meanwhile.
	baselineOutageLimit = time.Minute
)

// Baseline is an earlier build, on which failing scenarios are run again. Its fields are as those of a Config.
type Baseline struct {
	Target            *target.Target
	TargetName, Build string
}

// earlierBuild is the baseline while a campaign runs.
type earlierBuild struct {
	driver driver.Driver
	lacks  feature.Set
}

// meetBaseline learns what the baseline lacks, if there is one.
func (c *campaign) meetBaseline(ctx context.Context) error {
	if c.Baseline == nil {
		return nil
	}
	d := opaque.Unwrap(c.Baseline.Target)
	// A forgotten --target leaves the simulator, which would clear any change to a server.
	if ours, theirs := engineFamily(c.info), engineFamily(d.Info()); ours != theirs {
		return refused("the target is %s and the baseline is %s; a baseline is an earlier build of the same engine", ours, theirs)
	}
	if subject := c.subject(); subject.Baseline.SameEngine(rundir.Subject{Engine: subject.Engine, Build: subject.Build}) {
		c.Log.Warn("the target and the baseline look like one build; if they are, nothing can be a regression")
	}
	outage := &health.Outage{Limit: baselineOutageLimit, Notify: func(message string) { c.Log.Warn("the baseline: " + message) }}
	c.earlier.driver = outage.Retrying(d, nil)
	var err error
	if c.earlier.lacks, err = textgen.Lacks(ctx, c.earlier.driver, d.Info().Abilities); err != nil {
		return fmt.Errorf("learning which features the baseline has: %w", err)
	}
	if lacks := c.earlier.lacks.Union(c.info.Abilities.Minus(d.Info().Abilities)).Minus(c.Without); !lacks.Empty() {
		c.Log.Info("a finding stays undecided if it needs what the baseline lacks: " + lacks.String())
	}
	return nil
}

func engineFamily(info driver.Info) string {
	family, _, _ := strings.Cut(info.Engine.Name, ":")
	return family
}

func (c *campaign) onBaseline(ctx context.Context, s *script.Script, alone bool) baseline.Run {
	return baseline.Of(runOn(ctx, c.earlier.driver, s, alone), c.earlier.lacks)
}

func (c *campaign) onTarget(ctx context.Context, s *script.Script) baseline.Run {
	return baseline.Of(c.runRetrying(ctx, c.forTriage(), s, true), feature.Set{})
}

// failureOf returns the run that f was read from.
func failureOf(f *rundir.Finding) baseline.Run {
	return baseline.Of(replay.Result{Verdict: replay.Finding, Findings: []oracle.Finding{f.Finding}, History: f.History}, feature.Set{})
}

// screenFirst screens the first finding of a run. It is nil if there is none, or no baseline.
func (c *campaign) screenFirst(ctx context.Context, s *script.Script, result replay.Result) *baseline.Comparison {
	if c.Baseline == nil || result.Verdict != replay.Finding {
		return nil
	}
	return c.screen(ctx, &rundir.Finding{Finding: result.Findings[0], History: result.History, Scenario: s})
}

// screen runs f's scenario on the baseline. A neighbour can hide a bug, so one that passes runs again alone.
func (c *campaign) screen(ctx context.Context, f *rundir.Finding) *baseline.Comparison {
	failure := failureOf(f)
	screened := baseline.Screen(failure, c.onBaseline(ctx, f.Scenario, false))
	if screened.Is(baseline.Suspected) && c.sharesServer() {
		screened = baseline.Screen(failure, c.onBaseline(ctx, f.Scenario, true))
	}
	return screened
}

// screened screens f, which triage has made of a hit and may be nil. What the baseline has shown stays older, unless f passes there.
func (c *campaign) screened(ctx context.Context, f, hit *rundir.Finding) *rundir.Finding {
	if c.Baseline == nil || f == nil || f.Baseline != nil {
		return f
	}
	if f.Baseline = c.screen(ctx, f); f.Baseline.Is(baseline.Undecided) && hit.Baseline.Is(baseline.Older) {
		f.Baseline = hit.Baseline
	}
	return f
}

// staysSuspect reports whether a smaller form of a hit that passes on the baseline does so too.
// Or else the minimizer could trade a regression for an older bug with the same symptom.
func (q examination) staysSuspect(ctx context.Context, smaller *rundir.Finding) bool {
	return !passesOnBaseline(q.hit) ||
		baseline.Screen(failureOf(smaller), q.onBaseline(selfcheck.WithCopies(ctx, q.copies), smaller.Scenario, false)).Is(baseline.Suspected)
}

func passesOnBaseline(f *rundir.Finding) bool {
	return f.Baseline.Is(baseline.Suspected, baseline.Regression)
}

// alikeOnBaseline reports whether both findings pass on the baseline, or both fail there, or neither is known to.
func alikeOnBaseline(a, b *rundir.Finding) bool {
	return passesOnBaseline(a) == passesOnBaseline(b) && a.Baseline.Is(baseline.Older) == b.Baseline.Is(baseline.Older)
}

// mayCountIn reports whether the group can take a hit with no run. An undecided hit hides nothing in one that passes on the baseline.
func mayCountIn(group, hit *rundir.Finding) bool {
	return alikeOnBaseline(group, hit) || passesOnBaseline(group) && hit.Baseline.Is(baseline.Undecided)
}

// runsToConfirm is fewer where each run of a scenario is the same.
func (c *campaign) runsToConfirm(runs int) int {
	if c.info.Deterministic && c.earlier.driver.Info().Deterministic {
		return 1
	}
	return runs
}

// pickComparison takes a triaged suspect while the fuzzing lasts. A rough one may yet change, so
// it waits for the end, unless only a regression or Ctrl-C will bring that. The caller holds mu.
func (c *campaign) pickComparison() (task, *script.Script) {
	evenRough := c.StopOnFirst || c.Duration == 0 && c.Scenarios == 0
	i := slices.IndexFunc(c.folder.Run.Findings, func(f *rundir.Finding) bool {
		return f.Baseline.Is(baseline.Suspected) && f.Status == rundir.Minimized && (evenRough || !f.Rough) && !c.queue.taken[f]
	})
	if i < 0 || c.fuzzing.Err() != nil {
		return nil, nil
	}
	f := c.folder.Run.Findings[i]
	c.queue.taken[f] = true
	compared := *f
	return func(ctx context.Context) { c.compare(ctx, f, &compared) }, f.Scenario
}

// compare settles what the finding f, of which compared is a copy, does on the baseline.
func (c *campaign) compare(ctx context.Context, f, compared *rundir.Finding) {
	s := compared.Scenario
	evidence := baseline.Evidence{Failure: failureOf(compared), Need: c.runsToConfirm(regressionRuns)}
	evidence.Gather(ctx, func() baseline.Run { return c.onTarget(ctx, s) }, func() baseline.Run { return c.onBaseline(ctx, s, true) })
	c.mu.Lock()
	defer c.mu.Unlock()
	if ctx.Err() != nil {
		return // a resumed run tries again
	}
	delete(c.queue.taken, f)
	if f.History != compared.History || !slices.Contains(c.folder.Run.Findings, f) {
		return
	}
	if f.Baseline = evidence.Comparison(); f.Baseline.Is(baseline.Regression) {
		c.Log.Info(fmt.Sprintf("regression: %s: %s\n  %s", f.Kind, f.Title, f.File(c.folder.Path())))
	}
	group, err := saveInGroup(c.folder, f)
	c.fail(err)
	c.stopIfFirst(group)
}

// compareWithBaseline does what is left once triage has ended.
func (c *campaign) compareWithBaseline(ctx context.Context) {
	if c.Baseline == nil {
		return
	}
	c.compareFindings(ctx)
	c.mu.Lock()
	stopped := c.StopOnFirst && len(c.folder.Run.Changes().Regressions) > 0
	c.mu.Unlock()
	if !stopped {
		c.compareSeeds(ctx)
	}
}

// compareFindings settles each finding that is neither older nor a regression yet. It has no budget, since the verdict hangs on it.
func (c *campaign) compareFindings(ctx context.Context) {
	c.mu.Lock()
	var tasks []comparisonTask
	for _, f := range c.folder.Run.Findings {
		if compared := *f; !f.Baseline.Is(baseline.Older, baseline.Regression) {
			tasks = append(tasks, comparisonTask{f.Scenario, func(ctx context.Context) { c.compare(ctx, f, &compared) }})
		}
	}
	c.mu.Unlock()
	c.inLanes(ctx, "repeating %s on the target and on the baseline", "finding", tasks)
}

type comparisonTask struct {
	scenario *script.Script
	run      task
}

// inLanes says what it is about to do, with the count of tasks in the format, and does it.
func (c *campaign) inLanes(ctx context.Context, format, noun string, tasks []comparisonTask) {
	if len(tasks) == 0 || ctx.Err() != nil {
		return
	}
	c.Log.Info(fmt.Sprintf(format, printable.Plural(len(tasks), noun)))
	var lanes errgroup.Group
	// Most of these runs wait for a server to themselves, and that wait counts against their time.
	lanes.SetLimit(min(c.Lanes, mostComparisons))
	for _, t := range tasks {
		lanes.Go(func() error {
			defer c.recoverPanic(&t.scenario)
			t.run(ctx)
			return nil
		})
	}
	_ = lanes.Wait() // no task returns an error
}

// whyUndecided says what keeps a run with no regression from showing that there is none.
// A known bug is excused that doubt, though not a regression.
func (c *campaign) whyUndecided(pending int) string {
	changes := c.folder.Run.Changes()
	open := slices.DeleteFunc(changes.Undecided, func(f *rundir.Finding) bool {
		return f.Known != nil && f.Status != rundir.Untriaged && !passesOnBaseline(f)
	})
	for _, backlog := range c.queue.backlog {
		for _, w := range backlog {
			if w.hit.Baseline.Is(baseline.Older) {
				pending--
			}
		}
	}
	switch {
	case len(changes.Regressions) > 0:
	case len(open) > 0:
		return fmt.Sprintf("%s may be a regression; the first: %s", printable.Plural(len(open), "undecided finding"), open[0].Baseline.Explain())
	case pending > 0:
		return fmt.Sprintf("triage has not reached %s that may be a regression; repeat the command with --triage-only", printable.Plural(pending, "failing scenario"))
	}
	return ""
}
