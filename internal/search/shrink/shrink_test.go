package shrink_test

import (
	"context"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/gen"
	"github.com/ddlfuzz/ddlfuzz/internal/search/shrink"
	"github.com/ddlfuzz/ddlfuzz/internal/search/textgen"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
	"github.com/ddlfuzz/ddlfuzz/scenario"
)

func parse(text string) *script.Script {
	s, err := scenario.Parse("test", []byte(text))
	if err != nil {
		panic(err)
	}
	return opaque.Unwrap(s)
}

func generated(seed uint64) *script.Script {
	return gen.Scenario(rand.New(rand.NewPCG(seed, 0)), driver.Info{Abilities: feature.All(), Nodes: 2})
}

// uses holds for a scenario with those features, whose schema changes and inserts are legal.
func uses(features ...feature.Feature) shrink.Predicate {
	return func(_ context.Context, s *script.Script) bool {
		db := schema.Database{}
		for _, op := range s.Ops {
			table := db[ast.Table(op.SQL)]
			if in, ok := op.SQL.(*ast.Insert); ok && (table == nil || in.Columns == nil && len(in.Rows[0]) != len(table.Columns)) {
				return false
			}
			if ast.IsDDL(op.SQL) {
				var refusal *schema.Refusal
				if db, refusal = schema.Apply(db, op.SQL); refusal != nil {
					return false
				}
			}
		}
		return s.Needs().Covers(feature.Of(features...))
	}
}

// arbitrary holds for an arbitrary part of all scenarios, which sends the search down many paths.
func arbitrary(s *script.Script, percent uint32) bool {
	h := fnv.New32a()
	h.Write([]byte(s.String()))
	return h.Sum32()%100 < percent
}

const elaborate = `
setup CREATE TABLE stock (site INT NOT NULL, code VARCHAR(9) COLLATE utf8mb4_general_ci, price DECIMAL(8,2) DEFAULT 1.50, tags JSON, twice BIGINT AS (site * 2), PRIMARY KEY (site) NONCLUSTERED, KEY by_tag ((CAST(tags AS SIGNED ARRAY)))) PARTITION BY RANGE (site) (PARTITION low VALUES LESS THAN (50), PARTITION high VALUES LESS THAN (MAXVALUE))
setup INSERT INTO stock (site, code, price, tags) VALUES (40, 'Ab', 2.00, '[1]'), (70, 'cd', 3.00, '[2]')
submit build@n2 ALTER TABLE stock ADD COLUMN note INT, ADD INDEX by_code (code(2), price)
advance build write-only
expect ok
exec till BEGIN OPTIMISTIC
exec till PREPARE put FROM 'REPLACE INTO stock (site, code) VALUES (?, ?)'
exec till EXECUTE put USING 90, 'ef'
exec till COMMIT
kill build
check
`

func TestWhatIsLeftIsNeededAndCanonical(t *testing.T) {
	for _, c := range []struct {
		needs []feature.Feature
		want  string
	}{
		{[]feature.Feature{feature.AddIndex}, "setup CREATE TABLE t (a INT)\nsubmit j1 ALTER TABLE t ADD INDEX i1 (a)\n"},
		{[]feature.Feature{feature.Partitions}, "setup CREATE TABLE t (a INT) PARTITION BY HASH (a) PARTITIONS 2\n"},
		{[]feature.Feature{feature.Optimistic}, "exec c1 BEGIN OPTIMISTIC\n"},
		{[]feature.Feature{feature.Collation}, "setup CREATE TABLE t (a VARCHAR(9) COLLATE utf8mb4_general_ci)\n"},
	} {
		got := shrink.Script(t.Context(), parse(elaborate), shrink.Config{Holds: uses(c.needs...)})
		assert.Equal(t, c.want, got.String())
	}
}

func TestADateGivesWayToThePlainestTypeThatServes(t *testing.T) {
	s := parse("setup CREATE TABLE log (day DATE)\nsetup INSERT INTO log VALUES ('2024-02-29')\n")
	for want, types := range map[string][]string{
		"setup CREATE TABLE t (a DATE)\nsetup INSERT INTO t VALUES ('2024-02-29')\n":     {"DATE)"},
		"setup CREATE TABLE t (a DATETIME)\nsetup INSERT INTO t VALUES ('2024-02-29')\n": {"DATE)", "DATETIME)"},
		"setup CREATE TABLE t (a INT)\nsetup INSERT INTO t VALUES (1)\n":                 {"DATE)", "DATETIME)", "INT)"},
	} {
		got := shrink.Script(t.Context(), s, shrink.Config{Holds: func(_ context.Context, trial *script.Script) bool {
			return len(trial.Ops) == 2 && slices.ContainsFunc(types, func(name string) bool { return strings.Contains(trial.String(), name) })
		}})
		assert.Equal(t, want, got.String())
	}
}

func TestEveryTrialIsValidAndNew(t *testing.T) {
	seeds := uint64(30)
	if testing.Short() {
		seeds = 2
	}
	for seed := range seeds {
		s := generated(seed)
		if seed%2 == 1 {
			s = textgen.Scenario(rand.New(rand.NewPCG(seed, 0)), driver.Info{Abilities: feature.All(), Nodes: 2})
		}
		before, tried := s.String(), map[string]bool{}
		shrink.Script(t.Context(), s, shrink.Config{Holds: func(_ context.Context, trial *script.Script) bool {
			text := trial.String()
			assert.NoError(t, trial.Validate(), text)
			parsed, err := scenario.Parse("trial", []byte(text))
			if assert.NoError(t, err, text) {
				assert.Equal(t, text, parsed.String())
				assert.True(t, s.Needs().Has(feature.RawSQL) || !opaque.Unwrap(parsed).Needs().Has(feature.RawSQL), text)
			}
			assert.False(t, tried[text], "tried twice:\n%s", text)
			tried[text] = true
			return arbitrary(trial, 12)
		}})
		require.Equal(t, before, s.String(), "the input must not change")
	}
}

func TestLanesDoNotChangeTheResult(t *testing.T) {
	holds := func(_ context.Context, s *script.Script) bool { return arbitrary(s, 20) }
	for seed := range uint64(8) {
		one := shrink.Script(t.Context(), generated(seed), shrink.Config{Holds: holds})
		four := shrink.Script(t.Context(), generated(seed), shrink.Config{Holds: holds, Lanes: 4})
		require.Equal(t, one.String(), four.String())
	}
}

func TestLanesRunTogether(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var started sync.WaitGroup
	started.Add(2)
	s := parse(strings.Replace(elaborate, "expect ok\n", "", 1))
	got := shrink.Script(ctx, s, shrink.Config{Lanes: 2, Holds: func(context.Context, *script.Script) bool {
		started.Done()
		started.Wait()
		cancel()
		return false
	}})
	require.Same(t, s, got)
}

func TestCancelGivesTheBestSoFar(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	var trials []*script.Script
	got := shrink.Script(ctx, parse(elaborate), shrink.Config{Holds: func(_ context.Context, s *script.Script) bool {
		if trials = append(trials, s); len(trials) == 2 {
			cancel()
		}
		return true
	}})
	require.Len(t, trials, 2)
	require.Same(t, trials[1], got)
}

func TestAStatementBecomesThePlainestThatServes(t *testing.T) {
	writes := func(ctx context.Context, s *script.Script) bool {
		text := s.String()
		return uses()(ctx, s) && strings.Contains(text, "submit") &&
			(strings.Contains(text, "PREPARE") && strings.Contains(text, "EXECUTE") || s.Ops[len(s.Ops)-1].Verb == script.Exec && ast.IsWrite(s.Ops[len(s.Ops)-1].SQL))
	}
	got := shrink.Script(t.Context(), parse(elaborate), shrink.Config{Holds: writes})
	require.Equal(t, "setup CREATE TABLE t (a INT)\nsubmit j1 ALTER TABLE t ADD INDEX i1 (a)\nexec c1 DELETE FROM t\n", got.String())
}

func ExampleScript() {
	s := parse(`
setup CREATE TABLE shop (id INT PRIMARY KEY, name VARCHAR(9))
submit build CREATE UNIQUE INDEX by_name ON shop (name)
advance build backfill
cancel build
`)
	fmt.Print(shrink.Script(context.Background(), s, shrink.Config{Holds: uses(feature.Cancel)}))
	// Output:
	// setup CREATE TABLE t (a INT)
	// submit j1 ALTER TABLE t ADD INDEX i1 (a)
	// cancel j1
}
