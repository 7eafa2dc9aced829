package migration

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/run/runner"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/scriptparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlfile"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

func simulator(t *testing.T, defects ...string) *target.Target {
	on, err := sim.New(defects...)
	require.NoError(t, err)
	return on
}

// simulated returns a search of a migration on the simulator. That prints no definitions and has no
// constraints but keys, so each definition is printed from the catalog here, and each row is taken to fit.
func simulated(t *testing.T, d driver.Driver, create string, migration ...string) *Search {
	rng, made := rand.New(rand.NewPCG(1, 2)), []ast.Statement{sqlfile.Statement{Text: create}.SQL()}
	definitions := func() []*definition {
		record, err := runner.Run(t.Context(), d, &script.Script{Ops: setups(made)}, false)
		require.NoError(t, err)
		return mapped(record.Steps[len(record.Steps)-1].Views[0].Catalog.Tables, func(seen trace.Table) *definition {
			for i, c := range seen.Columns {
				seen.Columns[i].ID = int64(c.Name[0])
			}
			columns := list(seen.Columns, func(c trace.Column) string { return sqlfile.Quote(c.Name) + " " + c.Type.String() })
			keys := list(seen.Indexes, func(x trace.Index) string { return "KEY " + sqlfile.Quote(x.Name) + " (" + x.Parts[0].Column + ")" })
			return &definition{Table: seen, create: "CREATE TABLE t (" + columns + ", " + keys + ")"}
		})
	}
	p := &plan{setUp: setUp{creates: made}, start: succeed(nil, definitions(), nil)}
	for _, text := range migration {
		statement := sqlfile.Statement{File: "m.sql", Line: len(p.steps) + 1, Text: text}
		made = append(slices.Clip(made), statement.SQL())
		p.add(statement, definitions)
	}
	p.chooseValues()
	for _, pool := range p.pools {
		for range poolRows {
			pool.rows = append(pool.rows, (&filler{plan: p, rng: rng}).candidate(pool, nil, 0))
		}
	}
	require.NoError(t, p.learnPhases(t.Context(), d))
	s := &Search{Config: Config{Files: &sqlfile.Files{}}, info: d.Info(), rng: rng, running: map[*script.Script]*attempt{}, tested: map[string]bool{}}
	s.follow(p)
	return s
}

// search runs so many scenarios, as a campaign would, and returns the verdict of each.
func search(t *testing.T, on *target.Target, s *Search, count int) (verdicts []replay.Verdict) {
	for range count {
		next, err := s.Next(t.Context(), opaque.Unwrap(on))
		require.NoError(t, err)
		saved, err := scriptparse.File("saved", []byte(next.String()))
		require.NoError(t, err)
		require.Equal(t, next.String(), saved.String())
		result := replay.Run(t.Context(), on, opaque.Wrap[scenario.Scenario](next))
		require.NotEqual(t, replay.Inconclusive, result.Verdict, "%s\n%s", result.Reason, next)
		s.Observe(next, opaque.Unwrap(result.History))
		verdicts = append(verdicts, result.Verdict)
	}
	return verdicts
}

const (
	plain   = "CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT NOT NULL)"
	indexed = "CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT NOT NULL, KEY k (a), UNIQUE KEY u (b))"
)

func TestTheWalkCoversEachPhase(t *testing.T) {
	on := simulator(t)
	s := simulated(t, opaque.Unwrap(on), indexed, "ALTER TABLE t ADD UNIQUE INDEX i (a)", "ALTER TABLE t ADD c INT", "ALTER TABLE t CHANGE a d VARCHAR(9)", "ALTER TABLE t DROP b")
	assert.Contains(t, s.Gap(), "only 0 of the walk's")
	assert.NotContains(t, search(t, on, s, s.Report().Walk), replay.Finding)
	assert.Empty(t, s.Gap())
	require.Len(t, s.Report().Statements, 4)
	for _, statement := range s.Report().Statements {
		require.Greater(t, len(statement.Phases), 3)
		for i, p := range statement.Phases {
			assert.True(t, i == 0 || slices.Min(p.Writes()) > 0, "writes in %s: %+v", statement.SQL, p)
			assert.Positive(t, p.Transactions, "transactions in %s: %+v", statement.SQL, p)
			assert.Positive(t, p.Cancels+p.LateCancels, "cancels in %s: %+v", statement.SQL, p)
		}
	}
	assert.NotContains(t, search(t, on, s, 100), replay.Finding)
	assert.Equal(t, 100, s.Report().Random)
}

func TestTheWalkFindsDefectsOfOneJob(t *testing.T) {
	for defect, c := range map[string][2]string{
		"marker-outlives-update":      {plain, "ALTER TABLE t ADD INDEX i (a)"},
		"new-index-old-snapshot":      {plain, "ALTER TABLE t ADD INDEX i (a)"},
		"stale-marker-trusted":        {plain, "ALTER TABLE t ADD UNIQUE INDEX i (a)"},
		"ignore-counts-marker":        {plain, "ALTER TABLE t ADD UNIQUE INDEX i (a)"},
		"dropped-column-stays-unique": {indexed, "ALTER TABLE t DROP COLUMN b"},
		"renamed-column-old-snapshot": {plain, "ALTER TABLE t CHANGE a c VARCHAR(20)"},
		"unconverted-row-default":     {indexed, "ALTER TABLE t MODIFY a VARCHAR(20)"},
	} {
		t.Run(defect, func(t *testing.T) {
			on := simulator(t, defect)
			s := simulated(t, opaque.Unwrap(on), c[0], c[1])
			assert.Contains(t, search(t, on, s, s.Report().Walk), replay.Finding)
		})
	}
}

func TestAStatementThatFailsOverRowsIsNoPass(t *testing.T) {
	on := simulator(t)
	s := simulated(t, opaque.Unwrap(on), plain, "ALTER TABLE t ADD c INT NOT NULL", "ALTER TABLE t ADD UNIQUE INDEX i (c)")
	search(t, on, s, s.Report().Walk)
	statements := s.Report().Statements
	assert.Empty(t, statements[0].RefusedOverRows)
	assert.Regexp(t, "error 1062.*at most 1 row", statements[1].RefusedOverRows)
	assert.Contains(t, s.Gap(), "m.sql:2: the server refuses")
}

func TestAnInconclusiveScenarioOfTheWalkIsRepeatedOnce(t *testing.T) {
	on := simulator(t)
	s := simulated(t, opaque.Unwrap(on), plain, "ALTER TABLE t ADD c INT")
	walk := s.Report().Walk
	lost, _ := s.Next(t.Context(), nil)
	s.Observe(lost, nil)
	search(t, on, s, walk-1)
	again, _ := s.Next(t.Context(), nil)
	require.Same(t, lost, again)
	s.Observe(again, nil)
	search(t, on, s, 1)
	assert.Equal(t, walk-1, s.Report().Walked)
	assert.NotEmpty(t, s.Gap())
}

func TestTheSimulatorCannotReadASchema(t *testing.T) {
	_, err := Prepare(t.Context(), opaque.Unwrap(simulator(t)), Config{})
	assert.ErrorIs(t, err, ErrNeedsTiDB)
}
