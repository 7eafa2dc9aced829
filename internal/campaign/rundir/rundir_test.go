package rundir

import (
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/corpusdir"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

func frozen(t testing.TB) string {
	archive, err := txtar.ParseFile("testdata/v1.txtar")
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, txtar.Write(archive, dir))
	return dir
}

func open(t *testing.T, dir string) *Folder {
	folder, err := Open(dir)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, folder.Close()) })
	return folder
}

func write(t *testing.T, path, text string) {
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o777))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
}

func TestAFolderOfFormatOneOpensAndResumes(t *testing.T) {
	dir := frozen(t)
	folder := open(t, dir)
	run := folder.Run
	assert.EqualValues(t, 3, run.Scenarios)
	assert.EqualValues(t, 5, run.Reach[script.Backfill][feature.Update])
	require.Len(t, run.Findings, 1)
	f := run.Findings[0]
	assert.Equal(t, "repeats 10 of 10", f.Repeatability())
	assert.Equal(t, feature.Of(feature.Cancel, feature.AddIndex), f.Features)
	assert.Equal(t, oracle.IndexVanished, oracle.Judge(f.History)[0].Kind)
	noted, others, err := Coverage(dir)
	require.NoError(t, err)
	assert.Len(t, noted, 3)
	assert.Empty(t, others)

	movedTo, err := folder.Begin(run.Subject)
	require.NoError(t, err)
	assert.Empty(t, movedTo)
	assert.Same(t, run, folder.Run)
	assert.FileExists(t, f.File(dir), "missing copies are made from the record")
}

func TestWhatIsNotOursIsRefusedAndLeftAlone(t *testing.T) {
	for name, c := range map[string]struct{ file, text, want string }{
		"a later format":    {runFile, `{"format": 2, "scenarios": "many"}`, "upgrade ddlfuzz"},
		"another program's": {runFile, `{"name": "x"}`, "no format version"},
		"cut short":         {runFile, `{"format": 1, "scen`, "damaged"},
		"stray findings":    {"findings/notes.txt", "mine", "not known whose"},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			write(t, filepath.Join(dir, c.file), c.text)
			_, err := Open(dir)
			require.ErrorContains(t, err, c.want)
			after, err := os.ReadFile(filepath.Join(dir, c.file))
			require.NoError(t, err)
			assert.Equal(t, c.text, string(after))
		})
	}
}

func TestOneWriterAtATime(t *testing.T) {
	dir := t.TempDir()
	first := open(t, dir)
	_, err := Open(dir)
	require.ErrorContains(t, err, "another ddlfuzz")
	require.NoError(t, first.Close())
	open(t, dir)
}

func TestAnotherSubjectMovesTheCampaignAside(t *testing.T) {
	for name, change := range map[string]func(old, next *Subject){
		"address": func(_, next *Subject) { next.Target = "tidb://db:4000" },
		"build":   func(_, next *Subject) { next.Engine.Version = "newer" },
		"program": func(_, next *Subject) { next.Build = "rebuilt" },
		"unaided": func(old, _ *Subject) { old.NoSeeds = false },
	} {
		t.Run(name, func(t *testing.T) {
			dir := frozen(t)
			folder := open(t, dir)
			next := folder.Run.Subject
			change(&folder.Run.Subject, &next)
			movedTo, err := folder.Begin(next)
			require.NoError(t, err)

			now, err := Load(dir)
			require.NoError(t, err)
			assert.Empty(t, now.Findings)
			assert.Zero(t, now.Scenarios)
			earlier, err := Load(movedTo)
			require.NoError(t, err)
			assert.Len(t, earlier.Findings, 1)
		})
	}
}

func TestWhatAKillLeavesBehindIsHarmless(t *testing.T) {
	dir := frozen(t)
	litter := []string{".run.json123", "findings/.a-f7210a.finding.json45", "findings/.a-f7210a_test.go6", "corpus/.0123456789abcdef01234567.scenario78"}
	for _, name := range append(litter, ".mine1") {
		write(t, filepath.Join(dir, name), "{half")
	}
	line := encodeEntry(corpusdir.Entry{Key: "late", Tuples: []uint64{1, 2, 3, 4}})
	write(t, filepath.Join(dir, corpusDir, "late.scenario"), "")
	folder := open(t, dir)
	for _, name := range litter {
		assert.NoFileExists(t, filepath.Join(dir, name))
	}
	assert.FileExists(t, filepath.Join(dir, ".mine1"))

	for cut := range len(line) {
		write(t, filepath.Join(dir, coverageFile), line[:cut])
		noted, _, err := Coverage(dir)
		require.NoError(t, err)
		require.Empty(t, noted)
		require.NoError(t, folder.Note(corpusdir.Entry{Key: "late", Tuples: []uint64{9}}))
		noted, _, err = Coverage(dir)
		require.NoError(t, err)
		require.Equal(t, []corpusdir.Entry{{Key: "late", Tuples: []uint64{9}}}, noted)
	}
}

func TestFiguresStaySmallThroughALongRun(t *testing.T) {
	var f Figures
	for tick := range 200_000 {
		f.Seconds, f.Coverage = float64(tick)/5, tick
		f.TakeSample()
		f.CountInconclusive(string(rune('a'+tick%100)), 1)
	}
	assert.InDelta(t, maxSamples*3/5, len(f.Samples), maxSamples*2/5)
	assert.Zero(t, f.Samples[0].Seconds)
	assert.Equal(t, f.Coverage, f.Samples[len(f.Samples)-1].Coverage)
	assert.InDelta(t, f.Seconds/2, f.Samples[len(f.Samples)/2].Seconds, f.Seconds/4)
	assert.Len(t, f.Reasons, maxReasons+1)
}

func FuzzDecode(f *testing.F) {
	archive, err := txtar.ParseFile("testdata/v1.txtar")
	require.NoError(f, err)
	for _, file := range archive.Files {
		f.Add(file.Data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if saved, err := decodeState(data); err == nil {
			require.NoError(t, asJSON(saved)(io.Discard))
		}
		if found, err := decodeFinding("a", data); err == nil {
			require.NotNil(t, found.History)
		}
		if e, ok := decodeEntry(string(data)); ok {
			again, _ := decodeEntry(encodeEntry(e))
			require.Equal(t, e, again)
		}
	})
}
