package ingest_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/attach/ingest"
)

type store map[string]string

func (s store) write(entries []ingest.Entry) error {
	for _, e := range entries {
		s[string(e.Key)] = string(e.Value)
	}
	return nil
}

// try collects keys and values for a unique index of job 1.
func try(importer *ingest.Importer, keysAndValues ...string) *ingest.Backend {
	b := importer.Backend(1)
	e := b.Engine(func(e ingest.Entry) error { return errors.New("duplicate " + string(e.Key)) })
	for i := 0; i < len(keysAndValues); i += 2 {
		e.Add([]byte(keysAndValues[i]), []byte(keysAndValues[i+1]))
	}
	return b
}

func noCheckpoint() error { return nil }

func TestTheCheckpointFollowsTheImport(t *testing.T) {
	s := store{}
	b := try(ingest.New(s.write), "b", "2", "a", "1", "b", "2")
	assert.Empty(t, s)
	seen := 0
	require.NoError(t, b.Import(t.Context(), 5, func() error { seen = len(s); return nil }))
	assert.Equal(t, 2, seen)
}

func TestDuplicates(t *testing.T) {
	s := store{}
	importer := ingest.New(s.write)
	require.EqualError(t, try(importer, "a", "1", "b", "2", "a", "3").Import(t.Context(), 5, noCheckpoint), "duplicate a")
	assert.Empty(t, s)
	require.NoError(t, try(importer, "a", "1").Import(t.Context(), 5, noCheckpoint))
	require.NoError(t, try(importer, "a", "2").Import(t.Context(), 5, noCheckpoint), "a repeated import replaces the first")
	require.EqualError(t, try(importer, "a", "3").Import(t.Context(), 6, noCheckpoint), "duplicate a")
	assert.Equal(t, store{"a": "2"}, s)
}

func TestAnOwnerThatIsOverImportsNothing(t *testing.T) {
	s := store{}
	importer := ingest.New(s.write)
	older, newer := try(importer, "a", "1"), try(importer, "a", "2")
	require.ErrorContains(t, older.Import(t.Context(), 5, noCheckpoint), "another owner")
	retired, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, newer.Import(retired, 5, noCheckpoint), context.Canceled)
	assert.Empty(t, s)
}
