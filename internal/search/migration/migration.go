// Package migration writes scenarios for a user's own tables: for their migration, or else for jobs that it makes up.
//
// It parses no definition and evaluates no constraint. A migration is first rehearsed on the server, which so
// tells what each table is before and after each statement, which rows fit, and through which phases each job goes.
// From there on the rows are tracked only roughly: a wrong guess wastes a statement, and no check uses it.
package migration

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlfile"
)

const (
	// scenariosPerJob is how many are written for a job that was made up. Its rehearsal costs about two.
	scenariosPerJob = 6
	// jobAttempts is how many made-up jobs in a row the server may refuse.
	jobAttempts = 40
)

// ErrNeedsTiDB is returned for a target that takes no raw SQL.
var ErrNeedsTiDB = errors.New("--schema needs a TiDB, which parses the definitions; name one with --target")

// Config says what to search.
type Config struct {
	Files *sqlfile.Files
	// Stream picks one of many runs of scenarios for the same Seed.
	Seed, Stream uint64
	// Without holds the features that no client, fault or made-up job is to use.
	Without feature.Set
	// Focus, unless it is empty, holds features of which each made-up job is to have one.
	Focus feature.Set
}

// Search hands out scenarios, and keeps count of what they covered. It is safe for concurrent use.
type Search struct {
	Config
	info   driver.Info
	schema *schema
	// plan is that of the user's migration. It is nil if there is none.
	plan *plan

	mu  sync.Mutex
	rng *rand.Rand
	// due holds the scenarios that are written and yet to be handed out, and running those that have yet to be observed.
	due     []*attempt
	running map[*script.Script]*attempt
	// turns holds the tables that have had no job in this round.
	turns  []string
	tested map[string]bool
	report Report
}

// attempt is a scenario and where it comes from.
type attempt struct {
	*script.Script
	plan *plan
	// walks is set for a scenario of the walk, and repeated once it has been inconclusive.
	walks, repeated bool
}

// Prepare has the server read the schema, and rehearses the migration. The error is a *Refusal if the server
// refuses that, and an *Unusable if it refuses a table without which there is nothing to test.
func Prepare(ctx context.Context, d driver.Driver, config Config) (*Search, error) {
	s := &Search{Config: config, info: d.Info(), rng: rand.New(rand.NewPCG(config.Seed, config.Stream)), running: map[*script.Script]*attempt{}, tested: map[string]bool{}}
	if !s.info.Abilities.Has(feature.RawSQL) {
		return nil, ErrNeedsTiDB
	}
	var err error
	if s.schema, err = loadSchema(ctx, d, config.Files); err != nil {
		return nil, err
	}
	s.report = Report{Tables: len(config.Files.Tables), Notes: slices.Concat(config.Files.Notes, s.schema.notes)}
	if len(config.Files.Migration) == 0 {
		return s, nil
	}
	p, err := rehearse(ctx, d, s.schema, config.Files.Migration, s.rng)
	if err != nil {
		return nil, err
	}
	s.follow(p)
	return s, nil
}

// follow makes p the plan, and its walk the first scenarios.
func (s *Search) follow(p *plan) {
	for _, scenario := range p.walk(s.rng) {
		s.due = append(s.due, &attempt{Script: s.allowed(scenario), plan: p, walks: true})
	}
	s.plan, s.report.Notes, s.report.Walk, s.report.Statements = p, append(s.report.Notes, p.notes...), len(s.due), p.uncovered()
	for _, pool := range p.pools {
		s.tested[pool.name()] = true
	}
}

// Digest identifies the statements of some files, however those are laid out.
func Digest(files *sqlfile.Files) string {
	sum := sha256.New()
	for _, t := range files.Tables {
		for _, s := range t.Statements {
			fmt.Fprintln(sum, s.SQL())
		}
	}
	for _, s := range files.Migration {
		fmt.Fprintln(sum, "then", s.SQL())
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:8])
}

// allowed returns a scenario less the lines that the target cannot run, or that are switched off.
func (s *Search) allowed(scenario *script.Script) *script.Script {
	return scenario.Filter(func(_ int, op script.Op) bool {
		return op.Verb == script.Setup || op.Verb == script.Submit || op.Client == migrator ||
			s.info.Abilities.Covers(op.Needs()) && op.Uses().Without(feature.RawSQL).Intersect(s.Without).Empty()
	})
}

// Next returns the next scenario of the walk, or else a random one. It uses d to rehearse a job that it has made up.
func (s *Search) Next(ctx context.Context, d driver.Driver) (*script.Script, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.due) == 0 {
		p, count, rng := s.plan, 1, rand.New(rand.NewPCG(s.rng.Uint64(), s.rng.Uint64()))
		if p == nil {
			var err error
			if p, err = s.makeUp(ctx, d, rng); err != nil {
				return nil, err
			}
			count = scenariosPerJob
		}
		for range count {
			s.due = append(s.due, &attempt{Script: s.allowed(p.random(rng)), plan: p})
		}
	}
	next := s.due[0]
	s.due, s.running[next.Script] = s.due[1:], next
	return next.Script, nil
}

// makeUp returns the plan of a job that the server accepts. The caller holds mu, which is let go meanwhile.
func (s *Search) makeUp(ctx context.Context, d driver.Driver, rng *rand.Rand) (*plan, error) {
	failure := errors.New("none has the features that were asked for")
	for range jobAttempts {
		if len(s.turns) == 0 {
			s.turns = shuffled(rng, s.schema.names)
		}
		name := s.turns[0]
		s.turns = s.turns[1:]
		job, ok := madeUpJob(rng, s.schema.tables[name], s.wants)
		if !ok {
			continue
		}
		s.mu.Unlock()
		p, err := rehearse(ctx, d, s.schema, []sqlfile.Statement{job}, rng)
		s.mu.Lock()
		if refusal := new(Refusal); !errors.As(err, &refusal) {
			return p, err
		}
		s.report.JobsRefused, failure = s.report.JobsRefused+1, err
	}
	return nil, fmt.Errorf("no job could be made for these tables: %w", failure)
}

func (s *Search) wants(job script.Op) bool {
	uses := job.Uses().Without(feature.RawSQL)
	return s.info.Abilities.Covers(job.Needs()) && uses.Intersect(s.Without).Empty() && (s.Focus.Empty() || !uses.Intersect(s.Focus).Empty())
}

// Observe learns what a run of a scenario covered. The record is nil if the run was inconclusive.
func (s *Search) Observe(scenario *script.Script, record *trace.Trace) {
	s.mu.Lock()
	defer s.mu.Unlock()
	a := s.running[scenario]
	delete(s.running, scenario)
	switch {
	case a == nil:
	case record == nil && a.walks && !a.repeated:
		a.repeated, s.due = true, append(s.due, a)
	case record == nil:
	case a.plan == s.plan:
		if a.walks {
			s.report.Walked++
		} else {
			s.report.Random++
		}
		a.plan.count(record, s.report.Statements)
	default:
		if s.report.Random++; !a.plan.ran {
			s.report.Jobs++
		}
		met := a.plan.uncovered()
		a.plan.count(record, met)
		s.report.written = s.report.written || met[0].written()
		a.plan.ran, s.tested[a.plan.steps[0].subjects[0].name()] = true, true
	}
}

// Gap says why the lack of a finding would prove nothing, or returns "".
func (s *Search) Gap() string { return s.Report().gap() }

// Report returns what has been covered so far.
func (s *Search) Report() Report {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.report.clone()
	for _, t := range s.Files.Tables {
		if s.tested[t.Name] {
			r.Tested++
		} else if s.plan == nil {
			r.Untested = append(r.Untested, t.Name)
		}
	}
	return r
}
