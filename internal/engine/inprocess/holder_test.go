package inprocess

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/park"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/scenario"
)

func TestABackfillStopsOnlyWhereALineCanLeaveIt(t *testing.T) {
	s, err := scenario.Parse("stops", []byte(`
submit stepped CREATE INDEX a ON t (k)
submit named CREATE INDEX b ON t (k)
submit neither CREATE INDEX c ON t (k)
step stepped
advance named before-import
advance neither merge
`))
	require.NoError(t, err)
	for job, want := range map[string]park.Stops{"stepped": {Batches: true}, "named": {FirstScan: true}, "neither": {}} {
		assert.Equal(t, want, stops(opaque.Unwrap(s), job), job)
	}
}
