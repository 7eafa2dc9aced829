package corpus_test

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/outline"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target/tidb"
)

// variants holds the ways to give a seed's tables something that the row model knows only in part.
var variants = map[string]func(*scenario.Scenario) *scenario.Scenario{
	"timestamp": func(s *scenario.Scenario) *scenario.Scenario {
		return withColumn(s, "TIMESTAMP NOT NULL DEFAULT CURRENT_TIMESTAMP", "")
	},
	"new key": func(s *scenario.Scenario) *scenario.Scenario {
		return withColumn(s, "BIGINT NOT NULL AUTO_INCREMENT", ", KEY gained (gained)")
	},
	"own key": withCountedKey,
}

// edited returns a seed with each statement's text changed, or nil if none is.
func edited(seed *scenario.Scenario, edit func(ast.Statement) string) *scenario.Scenario {
	s, changed := *opaque.Unwrap(seed), false
	s.Ops = slices.Clone(s.Ops)
	for i, op := range s.Ops {
		if prepare, ok := op.SQL.(*ast.Prepare); ok {
			s.Ops[i].SQL = &ast.Prepare{Name: prepare.Name, Binary: prepare.Binary, Body: &ast.Raw{Text: edit(prepare.Body)}}
		} else if op.SQL != nil {
			text := edit(op.SQL)
			s.Ops[i].SQL, changed = &ast.Raw{Text: text}, changed || text != op.SQL.String()
		}
	}
	out, err := scenario.Parse(s.Name, []byte(s.String()))
	if err != nil {
		panic(err)
	}
	if !changed {
		return nil
	}
	return out
}

// withColumn puts a column first in each table, where the seed's writes leave it to the server.
func withColumn(seed *scenario.Scenario, definition, key string) *scenario.Scenario {
	s := *opaque.Unwrap(seed)
	s.Ops = nil
	for _, op := range opaque.Unwrap(seed).Ops { // a read of every column now has one more
		if op.Verb != script.Expect || op.Want.Kind != script.ExpectRows || !words.Of(s.Ops[len(s.Ops)-1].SQL).Has("select *") {
			s.Ops = append(s.Ops, op)
		}
	}
	return edited(opaque.Wrap[scenario.Scenario](&s), func(sql ast.Statement) string {
		text, l := sql.String(), words.Of(sql)
		before, inside, _ := l.Around()
		switch {
		case l.Starts("create table") && inside != nil && !strings.Contains(text, "AUTO_"):
			from, to := inside[0].Start, inside[len(inside)-1].End
			return text[:from] + "gained " + definition + ", " + text[from:to] + key + text[to:]
		case l.Starts("alter table"):
			return strings.ReplaceAll(text, " FIRST", " AFTER gained")
		case l.Starts("insert", "replace") && before[len(before)-1].Is("values"):
			for _, row := range slices.Backward(l[len(before):].Items()) {
				if row.Starts("(") {
					text = text[:row[0].End] + "DEFAULT, " + text[row[0].End:]
				}
			}
		}
		return text
	})
}

// withCountedKey makes each primary key on one integer column AUTO_INCREMENT.
func withCountedKey(seed *scenario.Scenario) *scenario.Scenario {
	keys := map[string]bool{}
	return edited(seed, func(sql ast.Statement) string {
		if create, ok := sql.(*ast.CreateTable); ok {
			for _, x := range create.Indexes {
				if c := create.Column(x.Parts[0].Column); x.Primary() && len(x.Parts) == 1 && c.Type.Kind.IsInteger() && c.Default == nil {
					keys[c.Name] = true
				}
			}
		}
		text := sql.String()
		ast.Rewriter{ColumnDef: func(c ast.ColumnDef) ast.ColumnDef {
			if declared := ast.Ident(c.Name) + " " + c.Type.String(); keys[c.Name] && c.Type.Kind.IsInteger() {
				text = strings.Replace(text, declared, declared+" AUTO_INCREMENT", 1)
			}
			return c
		}}.Statement(sql)
		return text
	})
}

func TestTheModelReadsEachVariantOfTheSeeds(t *testing.T) {
	tables := 0
	for _, seed := range corpus.Seeds() {
		for name, vary := range variants {
			variant := vary(seed)
			if variant == nil {
				continue
			}
			for _, op := range opaque.Unwrap(variant).Ops {
				if _, raw := op.SQL.(*ast.Raw); raw && words.Of(op.SQL).Starts("create table") && !opaque.Unwrap(seed).Needs().Has(feature.RawSQL) {
					tables++
					assert.IsType(t, &ast.CreateTable{}, outline.Of(op.SQL).Statement, "%s with %s", seed.Name(), name)
				}
			}
		}
	}
	require.Positive(t, tables)
}

// faultless holds the variants in which the server no longer goes wrong, and why.
var faultless = map[string]string{
	"found/replace-locks-wrong-key.scenario/new key": "the REPLACE takes a new id, so it does not restore the row as it was",
}

// With DDLFUZZ_TEST_TIDB_BUILD set to a name in the seeds' fails-on, they are taken to fail there without a try.
func TestASeedStillFailsBesideWhatTheModelLacks(t *testing.T) {
	spec, build := os.Getenv("DDLFUZZ_TEST_TIDB"), os.Getenv("DDLFUZZ_TEST_TIDB_BUILD")
	if spec == "" || testing.Short() {
		t.Skip("no TiDB to test on: set DDLFUZZ_TEST_TIDB to a target such as tidb-bin:PATH")
	}
	db, err := tidb.Open(t.Context(), spec, tidb.Servers(1))
	require.NoError(t, err)
	defer func() { require.NoError(t, db.Close()) }()
	for _, seed := range corpus.Seeds() {
		stated := func(f oracle.Finding) bool { return slices.Contains(listed(seed, "finds"), string(f.Kind)) }
		if !strings.Contains(seed.Header("fails-on"), cmp.Or(build, "tidb")) || !opaque.Unwrap(db).Info().Abilities.Covers(opaque.Unwrap(seed).Needs()) ||
			build == "" && !slices.ContainsFunc(replay.Run(t.Context(), db, seed).Findings, stated) {
			continue
		}
		for name, vary := range variants {
			variant := vary(seed)
			if name = seed.Name() + "/" + name; variant == nil {
				continue
			}
			t.Run(name, func(t *testing.T) {
				if why := faultless[name]; why != "" {
					t.Skip(why)
				}
				result := replay.Run(t.Context(), db, variant)
				for try := 1; try < 5 && result.Verdict == replay.Pass; try++ { // a few faults depend on a race in the server
					result = replay.Run(t.Context(), db, variant)
				}
				for _, f := range result.Findings {
					t.Log(f.Signature)
				}
				require.True(t, slices.ContainsFunc(result.Findings, stated), "%s\n%s", result.Reason, result.History)
			})
		}
	}
}
