package textgen_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/textgen"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// server refuses the statements that have one of some phrases.
type server struct {
	driver.Session
	refuses []string
	outage  error
}

func (server) Info() driver.Info { return driver.Info{Abilities: feature.All()} }
func (server) Close() error      { return nil }

func (s server) Open(context.Context, *script.Script, bool) (driver.Session, error) {
	return s, s.outage
}

func (s server) Setup(_ context.Context, statement ast.Statement) (trace.Result, error) {
	if words.Of(statement).Has(s.refuses...) {
		return trace.Result{Err: &trace.Error{Code: 1064}}, nil
	}
	return trace.Result{}, nil
}

func TestWhatAServerRefusesIsLacking(t *testing.T) {
	lacks, err := textgen.Lacks(t.Context(), server{refuses: []string{"where", "insert"}}, feature.All())
	require.NoError(t, err)
	assert.Equal(t, "partial-index, add-partial-index", lacks.String())
}

func TestAConstraintThatIsNotEnforcedIsLacking(t *testing.T) {
	lacks, err := textgen.Lacks(t.Context(), server{}, feature.All())
	require.NoError(t, err)
	assert.Equal(t, "check-constraint, foreign-key", lacks.String())
}

func TestWhatCannotBeTriedIsLacking(t *testing.T) {
	down := server{outage: errors.New("connection refused")}
	lacks, err := textgen.Lacks(t.Context(), down, feature.Of(feature.RawSQL, feature.Check))
	require.EqualError(t, err, "trying check-constraint: connection refused")
	assert.Equal(t, feature.Of(feature.Check), lacks)

	lacks, err = textgen.Lacks(t.Context(), down, feature.All().Without(feature.RawSQL))
	require.NoError(t, err, "nothing is tried for a generator that will not run")
	assert.True(t, lacks.Empty())
}
