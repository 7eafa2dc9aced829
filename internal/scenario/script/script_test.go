package script_test

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/scriptparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

func parse(t *testing.T, text string) *script.Script {
	t.Helper()
	s, err := scriptparse.File("", []byte(text))
	require.NoError(t, err)
	return s
}

func TestFilterTakesDependentLinesAlong(t *testing.T) {
	s := parse(t, "submit j DROP TABLE t\nexpect ok\nexec c BEGIN\nexpect ok\nexpect rows\ncancel j\nexpect ok\n")
	without := func(gone int) string { return s.Filter(func(i int, _ script.Op) bool { return i != gone }).String() }
	assert.Equal(t, "exec c BEGIN\nexpect ok\nexpect rows\n", without(0))
	assert.Equal(t, "submit j DROP TABLE t\nexpect ok\ncancel j\nexpect ok\n", without(2))
	assert.Equal(t, "submit j DROP TABLE t\nexpect ok\nexec c BEGIN\nexpect rows\ncancel j\nexpect ok\n", without(3))
}

func TestFilterAndFitKeepAScenarioValid(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for _, seed := range corpus.Seeds() {
		s := opaque.Unwrap(seed)
		for range 20 {
			require.NoError(t, s.Filter(func(int, script.Op) bool { return rng.IntN(4) > 0 }).Validate())
			needs := s.Needs().List()
			abilities := feature.All().Without(needs[rng.IntN(len(needs))])
			fitted := s.Fit(abilities, 1+rng.IntN(2))
			require.NoError(t, fitted.Validate())
			require.True(t, abilities.Covers(fitted.Needs()), fitted)
		}
	}
}

func TestFit(t *testing.T) {
	s := parse(t, `
		setup CREATE TABLE p (a INT) PARTITION BY HASH (a) PARTITIONS 2
		setup CREATE TABLE t (a INT)
		submit j1 CREATE INDEX i ON p (a)
		submit j2@n3 CREATE INDEX i ON t (a)
		advance j1 done
		advance j2 before-import
		pause j2
		exec c@n2 DELETE FROM t`)
	assert.Equal(t, s.String(), s.Fit(feature.All(), 3).String())
	assert.Equal(t, "setup CREATE TABLE t (a INT)\nsubmit j2 CREATE INDEX i ON t (a)\nadvance j2 backfill\nexec c@n2 DELETE FROM t\n",
		s.Fit(feature.All().Without(feature.Partitions, feature.Pause, feature.BeforeImport), 2).String())
}

func TestResolvedTakesTheClientsLatestValue(t *testing.T) {
	s := parse(t, "exec c SET @a = 1\nexec c SET @a = 2\nexec d SET @a = 3\nexec c EXECUTE p USING @a, @b, 7\nexec c SET @b = 4")
	assert.Equal(t, "EXECUTE p USING 2, NULL, 7", s.Resolved(3).String())
	assert.Equal(t, "EXECUTE p USING @a, @b, 7", s.Ops[3].SQL.String())
	assert.Same(t, s.Ops[0].SQL, s.Resolved(0))
}

// The parser's tests cover the faults that a file can have. These are the ones that only code can make.
func TestValidate(t *testing.T) {
	drop := &ast.DropTable{Table: "t"}
	submit := script.Op{Verb: script.Submit, Job: "j", SQL: drop}
	begin := script.Op{Verb: script.Exec, Client: "c", SQL: &ast.Begin{}}
	moved := begin
	moved.Node = 1
	for want, ops := range map[string][]script.Op{
		"operation 2: job j is submitted twice":       {submit, submit},
		"operation 2: client c is on n1":              {begin, moved},
		"operation 2: a setup stands after":           {begin, {Verb: script.Setup, SQL: drop}},
		"operation 1: expect states the result":       {{Verb: script.Expect, Want: &script.Expectation{}}},
		"operation 2: expect needs a result":          {begin, {Verb: script.Expect}},
		"operation 1: exec needs SQL":                 {{Verb: script.Exec, Client: "c"}},
		"operation 1: exec needs a client":            {{Verb: script.Exec, SQL: &ast.Begin{}}},
		"operation 1: submit needs a job":             {{Verb: script.Submit, SQL: drop}},
		"operation 1: the operation, its phase or it": {{Verb: script.LastVerb + 1}},
	} {
		assert.ErrorContains(t, (&script.Script{Ops: ops}).Validate(), want)
	}
}
