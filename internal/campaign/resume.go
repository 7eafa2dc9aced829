package campaign

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/cause"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/corpusdir"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/scriptparse"
	"github.com/ddlfuzz/ddlfuzz/internal/search/guide"
)

// resume takes up the folder's campaign, or begins one.
func (c *campaign) resume(ctx context.Context) error {
	earlier := c.folder.Run
	movedTo, err := c.folder.Begin(c.subject())
	if err != nil {
		return err
	}
	run := c.folder.Run
	switch {
	case movedTo != "":
		c.Log.Info(fmt.Sprintf("%s held another campaign (%s); it is now in %s", c.folder.Path(), differs(earlier.Subject, run.Subject), movedTo))
	case run.Scenarios > 0:
		c.Log.Info(fmt.Sprintf("resuming %s after %d scenarios in %s; findings so far: %d", c.folder.Path(),
			run.Scenarios, time.Duration(run.Seconds*float64(time.Second)).Round(time.Second), len(run.Findings)))
	}
	if err := c.loadState(ctx); err != nil {
		return err
	}
	if b := run.Unspent; b == nil || b.Seconds != c.Duration.Seconds() || b.Scenarios != c.Scenarios {
		run.Unspent = &rundir.Budget{Seconds: c.Duration.Seconds(), Scenarios: c.Scenarios, FromSeconds: run.Seconds, FromScenarios: run.Scenarios}
	}
	if c.Source == nil {
		run.MidJobFeatures.Add(c.expectedFeatures(), 0)
	}
	run.Focus = c.beginFocus(run.Focus)
	run.Coverage = c.guide.Coverage()
	run.TakeSample()
	// The start is counted before anything runs, so that no two starts draw the same scenarios.
	run.Seed = c.Seed
	run.Starts++
	return c.folder.Save()
}

func (c *campaign) subject() rundir.Subject {
	subject := rundir.Subject{Target: c.TargetName, Engine: c.info.Engine, Build: c.Build, NoSeeds: c.NoSeeds, Schema: c.Schema}
	if b := c.Baseline; b != nil {
		subject.Baseline = &rundir.Subject{Target: b.TargetName, Engine: opaque.Unwrap(b.Target).Info().Engine, Build: b.Build}
	}
	return subject
}

// loadState gives the guide and the queue what the folder knows.
func (c *campaign) loadState(ctx context.Context) error {
	run := c.folder.Run
	c.guide = guide.New(guide.Config{Info: c.info, Seed: seedOfStart(c.Seed, run.Starts), Shard: c.Shard, Shards: max(c.Shards, 1), Without: c.Without, Focus: c.Focus})
	c.queue.backlog, c.queue.taken, c.queue.samples = map[cause.Symptom][]waiting{}, map[*rundir.Finding]bool{}, map[*rundir.Finding]*sample{}
	c.retestKnown(ctx)
	if err := c.loadInputs(); err != nil {
		return err
	}
	for _, s := range c.known.Reproducers() {
		c.avoidMinimized(s)
	}
	for _, f := range run.Findings {
		f.Known = c.lookUp(f)
		c.avoid(f)
	}
	return nil
}

// differs says what sets the earlier subject apart.
func differs(earlier, now rundir.Subject) string {
	switch {
	case earlier.Describe() != now.Describe():
		return "on " + earlier.Describe()
	case earlier.Target != now.Target:
		return "on " + earlier.Target
	case earlier.Build != now.Build:
		return "on another build of " + earlier.Target
	case earlier.Schema != now.Schema:
		return "on other tables, or on another migration"
	case earlier.Baseline == nil && now.Baseline != nil:
		return "with no baseline"
	case !earlier.SameEngine(now) && earlier.Baseline != nil:
		return "with the baseline " + cmp.Or(earlier.Baseline.Target, earlier.Baseline.Describe()) + ", as it was then"
	default:
		return "one that began from the seeds"
	}
}

func seedOfStart(seed uint64, earlierStarts int) uint64 {
	if earlierStarts == 0 {
		return seed
	}
	return rand.New(rand.NewPCG(seed, uint64(earlierStarts))).Uint64()
}

// avoid steers the guide away from each minimized form of f or, where triage takes
// minutes, from the job that an untriaged one points at.
func (c *campaign) avoid(f *rundir.Finding) {
	if f.Status == rundir.Untriaged && !c.info.Deterministic && !c.NoTriage {
		if s := jobOnly(f); s != nil {
			c.guide.Avoid(s)
		}
	}
	if f.Status != rundir.Minimized {
		return
	}
	c.avoidMinimized(f.Scenario)
	for _, v := range f.Variants {
		if s, err := scriptparse.File(f.Name, []byte(v.Scenario)); err == nil {
			c.avoidMinimized(s)
		}
	}
}

func (c *campaign) avoidMinimized(s *script.Script) {
	c.guide.Avoid(s)
	c.guide.AvoidFeatures(cause.Trigger(s.Uses()))
}

// input is a scenario that was given, not generated.
type input struct {
	script *script.Script
	// key is what the log calls it once it has run.
	key string
	// pending is set if it failed in an earlier start.
	pending bool
}

// restore gives the guide its coverage back.
func (c *campaign) restore(entries []corpusdir.Entry) {
	for _, e := range entries {
		if guide.Current(e.Tuples) {
			c.guide.Restore(e.Tuples)
		} else if s := c.read(c.folder.Corpus(), e.Key); s != nil {
			c.guide.Restore(c.guide.Forecast(s))
		}
	}
}

// loadInputs restores the coverage, and lists what has yet to run.
func (c *campaign) loadInputs() error {
	noted, unnoted, err := rundir.Coverage(c.folder.Path())
	if err != nil {
		return err
	}
	c.restore(noted)
	pending, err := c.folder.Pending().Keys()
	if err != nil {
		return err
	}
	for _, key := range pending {
		if s := c.read(c.folder.Pending(), key); s != nil {
			c.inputs = append(c.inputs, input{script: s, key: key, pending: true})
		}
	}
	tried, err := c.folder.Tried()
	if err != nil {
		return err
	}
	add := func(s *script.Script, key string) {
		if !tried[key] {
			tried[key] = true
			c.inputs = append(c.inputs, input{script: s.Fit(c.info.Abilities, c.info.Nodes), key: key})
		}
	}
	for i, s := range slices.Concat(c.seeds(), c.Inputs, c.liveReproducers()) {
		if c.inShard(i) {
			add(s, corpusdir.Key(s))
		}
	}
	for _, key := range unnoted {
		if s := c.read(c.folder.Corpus(), key); s != nil {
			add(s, key)
		}
	}
	return nil
}

// inShard reports whether the i-th input is this shard's to run. Every shard is given the same ones.
func (c *campaign) inShard(i int) bool { return i%max(c.Shards, 1) == c.Shard }

// liveReproducers returns those of the known bugs, if there is a baseline. The search steers away from them, and one may have come back.
func (c *campaign) liveReproducers() []*script.Script {
	if c.Baseline == nil || c.Source != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.known.Reproducers()), func(s *script.Script) bool { return !c.mayRun(s) || !c.inFocus(s) })
}

// read passes over a damaged file, which must not keep a campaign from resuming.
func (c *campaign) read(dir corpusdir.Dir, key string) *script.Script {
	s, err := dir.Get(key)
	if err != nil {
		c.Log.Warn("passing over a damaged file: " + err.Error())
	}
	return s
}

// seeds returns the embedded scenarios of the focus that the target can run as they stand.
func (c *campaign) seeds() []*script.Script {
	if c.NoSeeds {
		return nil
	}
	var able []*script.Script
	for _, seed := range corpus.Seeds() {
		if s := opaque.Unwrap(seed); c.mayRun(s) && c.inFocus(s) {
			able = append(able, s)
		}
	}
	return able
}

// mayRun reports whether the target can run s as it stands, and none of its features is switched off.
func (c *campaign) mayRun(s *script.Script) bool {
	lacksNode := func(op script.Op) bool { return int(op.Node) >= max(c.info.Nodes, 1) }
	return c.info.Abilities.Covers(s.Needs()) && s.Uses().Intersect(c.Without).Empty() && !slices.ContainsFunc(s.Ops, lacksNode)
}
