package corpusdir_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/corpusdir"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/scenario"
)

func parse(t *testing.T, text string) *script.Script {
	s, err := scenario.Parse("a.scenario", []byte(text))
	require.NoError(t, err)
	return opaque.Unwrap(s)
}

func TestOneScenarioIsStoredOnce(t *testing.T) {
	dir := corpusdir.Dir(filepath.Join(t.TempDir(), "new"))
	key, added, err := dir.Put(parse(t, "#! title: first\nsetup CREATE TABLE t (id INT)"))
	require.NoError(t, err)
	assert.True(t, added)
	again, added, err := dir.Put(parse(t, "SETUP create table t (id int);"))
	require.NoError(t, err)
	assert.False(t, added)
	assert.Equal(t, key, again)
	s, err := dir.Get(key)
	require.NoError(t, err)
	assert.Equal(t, "first", s.Header("title"))

	require.NoError(t, os.Truncate(dir.Path(key), 0))
	_, added, err = dir.Put(s)
	require.NoError(t, err)
	assert.True(t, added, "an emptied file is written again")
}

func TestJoinNamesFilesByTheirContent(t *testing.T) {
	from, to := corpusdir.Dir(t.TempDir()), corpusdir.Dir(t.TempDir())
	const text = "setup CREATE TABLE t (id INT)"
	require.NoError(t, os.WriteFile(from.Path("mine"), []byte(text), 0o644))
	require.NoError(t, os.WriteFile(from.Path("copy"), []byte(text), 0o644))
	added, err := to.Join(from)
	require.NoError(t, err)
	assert.Equal(t, []string{corpusdir.Key(parse(t, text))}, added)
}

func TestPruningLosesNoTupleAndLeavesNothingRedundant(t *testing.T) {
	corpora := rapid.SliceOfN(rapid.SliceOfN(rapid.Uint64Range(0, 12), 0, 5), 0, 12)
	tuples := func(entries []corpusdir.Entry) (all []uint64) {
		for _, e := range entries {
			all = append(all, e.Tuples...)
		}
		return slices.Compact(slices.Sorted(slices.Values(all)))
	}
	for seed := range 200 {
		var entries []corpusdir.Entry
		for i, set := range corpora.Example(seed) {
			entries = append(entries, corpusdir.Entry{Key: strconv.Itoa(i), Tuples: set})
		}
		gone := corpusdir.Redundant(entries)
		left := slices.DeleteFunc(slices.Clone(entries), func(e corpusdir.Entry) bool { return slices.Contains(gone, e.Key) })
		require.Equal(t, tuples(entries), tuples(left))
		require.Empty(t, corpusdir.Redundant(left))
	}
}
