package fuzz

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/history"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/report"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/codec"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/input"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/library"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

// server makes the simulator pose as a real server, which can also go wrong.
type server struct {
	driver.Driver
	engine string
	down   bool
	hang   chan struct{}
}

func (s *server) Info() driver.Info {
	info := s.Driver.Info()
	info.Deterministic, info.Engine.Name = false, cmp.Or(s.engine, info.Engine.Name)
	return info
}

func (s *server) Open(ctx context.Context, ops *script.Script, alone bool) (driver.Session, error) {
	if s.hang != nil {
		<-s.hang
	}
	if s.down {
		return nil, errors.New("connection refused")
	}
	return s.Driver.Open(ctx, ops, alone)
}

func simulator(t *testing.T, defects ...string) *target.Target {
	s, err := sim.New(defects...)
	require.NoError(t, err)
	return s
}

func asServer(t *target.Target) (*target.Target, *server) {
	s := &server{Driver: opaque.Unwrap(t)}
	return opaque.Wrap[target.Target](driver.Driver(s)), s
}

func testHarness(t *testing.T, on *target.Target, spec, knownList string) *harness {
	path := filepath.Join(t.TempDir(), "mine.known")
	require.NoError(t, os.WriteFile(path, []byte(knownList), 0o644))
	t.Setenv("DDLFUZZ_KNOWN", path)
	h, err := newHarness(on, spec)
	require.NoError(t, err)
	h.folder = t.TempDir()
	return h
}

func seedInput(t *testing.T, name string, more ...script.Op) []byte {
	for _, seed := range corpus.Seeds() {
		if seed.Name() == name+".scenario" {
			return codec.Encode(&script.Script{Ops: append(more, opaque.Unwrap(seed).Ops...)})
		}
	}
	require.FailNow(t, "no such seed", name)
	return nil
}

func TestFailureSaysAllAndSavesWhatRan(t *testing.T) {
	broken := simulator(t, "delete-ignores-handle")
	h := testHarness(t, broken, "sim:delete-ignores-handle", "")
	_, failure := h.check(seedInput(t, "replace-across-the-scan"))
	require.Error(t, failure)

	files, err := filepath.Glob(filepath.Join(h.folder, "*.scenario"))
	require.NoError(t, err)
	require.Len(t, files, 2)
	slices.Reverse(files)
	small, err := input.Load(files[1])
	require.NoError(t, err)
	saved, err := input.Load(files[0])
	require.NoError(t, err)
	again := replay.Run(t.Context(), broken, input.For(broken, saved))
	require.Equal(t, replay.Finding, again.Verdict)
	first := again.Findings[0]
	assert.Less(t, len(small.Ops), len(saved.Ops))
	assert.Equal(t, first.Signature, replay.Run(t.Context(), broken, input.For(broken, small)).Findings[0].Signature)
	for _, want := range []string{
		"    advance j1 before-merge\n", first.Kind.Guarantee(), append(first.Want.Only, first.Got.Only...)[0], "signature: " + first.Signature,
		"ddlfuzz replay --target sim:delete-ignores-handle " + printable.ShellWord(files[1]),
		"ddlfuzz export --target sim:delete-ignores-handle " + printable.ShellWord(files[1]),
	} {
		assert.ErrorContains(t, failure, want)
	}

	file, err := os.Open(files[0][:len(files[0])-len(".scenario")] + ".history.json")
	require.NoError(t, err)
	defer file.Close()
	record, err := history.Load(file)
	require.NoError(t, err)
	assert.Equal(t, again.Findings, oracle.Judge(record))
}

func TestFailureOnTiDBComesWithItsReproducers(t *testing.T) {
	posing, s := asServer(simulator(t, "rollback-by-name"))
	s.engine = "tidb"
	h := testHarness(t, posing, "", "")
	_, failure := h.check(seedInput(t, "cancel-queued-duplicate"))
	for _, form := range report.Reproducers() {
		files, err := filepath.Glob(filepath.Join(h.folder, "*-minimized"+form.Suffix))
		require.NoError(t, err)
		require.Len(t, files, 1, form.Suffix)
		assert.ErrorContains(t, failure, files[0])
	}
}

func TestLibraryInputsAreSkippedOrPassOnASoundTarget(t *testing.T) {
	h := testHarness(t, simulator(t), "sim", "")
	bases := library.Latest.Bases()
	for _, b := range slices.Concat(bases[:40], bases[len(bases)-100:]) {
		data := b.Bytes()
		copy(data[len(data)-32:], library.Start()[len(data)-32:])
		skip, err := h.check(data)
		require.NoError(t, err)
		if b.ForSimulator() {
			require.Empty(t, skip)
		}
	}
	assert.Less(t, h.verdicts, 120, "most of TiDB's bases have SQL that the simulator lacks")
	assert.Empty(t, h.reason)
	skip, err := h.check([]byte("\xffDDLFUZZ2"))
	require.NoError(t, err)
	assert.Contains(t, skip, "upgrade ddlfuzz")
}

func TestFailureHoldsNoPassword(t *testing.T) {
	h := testHarness(t, simulator(t, "rollback-by-name"), "tidb://root:hunter2@host:4000", "")
	_, failure := h.check(seedInput(t, "cancel-queued-duplicate"))
	require.ErrorContains(t, failure, `--target "$DDLFUZZ_TARGET"`)
	assert.NotContains(t, failure.Error(), "hunter2")
}

func TestABugExcusesNothingOnATargetThatPassesItsReproducer(t *testing.T) {
	const record = "bug: b\nseed: sim/%s\nsignature: index-vanished: *\nsignature: wrong-schema: *"
	for seed, known := range map[string]bool{"rollback-by-name": true, "rollback-clears-not-null": false} {
		broken := simulator(t, "rollback-by-name")
		posing, _ := asServer(broken)
		for _, on := range []*target.Target{broken, posing} {
			_, err := testHarness(t, on, "", fmt.Sprintf(record, seed)).check(seedInput(t, "cancel-queued-duplicate"))
			assert.Equal(t, known, err == nil, seed)
		}
	}
}

func TestAKnownFindingDoesNotExcuseAnotherOfItsRun(t *testing.T) {
	s, err := scenario.Parse("two", []byte(`setup CREATE TABLE t (a INT, b INT NOT NULL, UNIQUE KEY i1 (b))
submit j1 ALTER TABLE t DROP COLUMN b
advance j1 write-only
exec c1 INSERT INTO t VALUES (1), (2)
submit j2 CREATE INDEX i2 ON t (a)
submit j3 CREATE INDEX i2 ON t (a)
cancel j3`))
	require.NoError(t, err)
	data, broken := codec.Encode(opaque.Unwrap(s)), simulator(t, "rollback-by-name", "dropped-column-stays-unique")
	_, failure := testHarness(t, broken, "", "signature: index-vanished: *").check(data)
	require.ErrorContains(t, failure, "signature: unexpected-error: write gives error 1062")
	assert.NotContains(t, failure.Error(), "signature: index-vanished")
	_, failure = testHarness(t, broken, "", "signature: index-vanished: *\nsignature: unexpected-error: *").check(data)
	assert.NoError(t, failure)
}

func TestKnownFindings(t *testing.T) {
	data := seedInput(t, "cancel-queued-duplicate", script.Op{Verb: script.FlipOwner})
	for _, c := range []struct {
		entry           string
		onSim, onServer bool
	}{
		{"signature: index-vanished: *\nneeds: cancel", true, true},
		{"signature: index-vanished: *\nwithout: flip-owner", true, true},
		{"signature: index-vanished: *\nneeds: kill", false, false},
		{"signature: crash: *", false, false},
		// Only minimizing shows that the flip is beside the point.
		{"signature: index-vanished: *\nneeds: flip-owner", false, true},
	} {
		broken := simulator(t, "rollback-by-name")
		posing, _ := asServer(broken)
		for on, known := range map[*target.Target]bool{broken: c.onSim, posing: c.onServer} {
			skip, err := testHarness(t, on, "", c.entry).check(data)
			assert.Equal(t, known, err == nil, c.entry)
			assert.Equal(t, known, skip != "", c.entry)
		}
	}
}

func TestBadKnownListIsRefused(t *testing.T) {
	t.Setenv("DDLFUZZ_KNOWN", "missing.known")
	_, err := newHarness(simulator(t), "")
	assert.ErrorContains(t, err, "a relative path starts from")
}

func TestInconclusiveIsNeitherFindingNorPass(t *testing.T) {
	posing, s := asServer(simulator(t))
	h := testHarness(t, posing, "", "")
	data := seedInput(t, "queued-duplicate-control")
	s.down = true
	for range maxStreak - 1 {
		skip, err := h.check(data)
		require.NoError(t, err)
		require.Contains(t, skip, "connection refused")
	}
	require.ErrorContains(t, h.checkAnyVerdict(), "not a finding")
	_, err := h.check(data)
	require.ErrorContains(t, err, "not a finding")
	_, err = newHarness(posing, "")
	require.ErrorContains(t, err, "connection refused")

	s.down = false
	skip, err := h.check(data)
	require.NoError(t, err)
	assert.Empty(t, skip)
	assert.NoError(t, h.checkAnyVerdict())
}

func TestHungTargetIsGivenUpAtTheLimit(t *testing.T) {
	posing, s := asServer(simulator(t))
	h := testHarness(t, posing, "", "")
	s.hang, h.limit = make(chan struct{}), time.Millisecond
	defer close(s.hang)
	skip, err := h.check(seedInput(t, "queued-duplicate-control"))
	require.NoError(t, err)
	assert.Contains(t, skip, "took over")
}

func TestARunThatWasCutShortIsLeftForTriage(t *testing.T) {
	posing, s := asServer(simulator(t, "rollback-by-name"))
	h := testHarness(t, posing, "", "")
	folder, err := rundir.Open(t.TempDir())
	require.NoError(t, err)
	defer folder.Close()
	h.recorder, err = campaign.NewRecorder(folder, posing, true)
	require.NoError(t, err)
	s.hang, h.limit = make(chan struct{}), time.Millisecond
	_, err = h.check(seedInput(t, "cancel-queued-duplicate"))
	require.NoError(t, err)
	close(s.hang)

	outcome, err := campaign.Run(t.Context(), folder, campaign.Config{Target: posing, TargetName: "named-on-the-command-line", TriageOnly: true})
	require.NoError(t, err)
	require.Len(t, outcome.New(), 1)
	assert.Equal(t, rundir.Minimized, outcome.New()[0].Status)
}

func TestRowsThatDifferAreBounded(t *testing.T) {
	h := testHarness(t, simulator(t), "sim", "")
	s, err := scenario.Parse("probe", []byte(probe))
	require.NoError(t, err)
	result := replay.Run(t.Context(), h.target, s)
	result.Findings = []oracle.Finding{{Kind: oracle.WrongRows, Got: oracle.Side{Name: "table t", Only: slices.Repeat([]string{"(1)"}, maxRowsShown+5)}}}
	assert.ErrorContains(t, h.failure(s, result), "and 5 more")
}

func TestNoSeedsVariable(t *testing.T) {
	for value, want := range map[string]bool{"": false, "0": false, "false": false, "no": false, "1": true, "yes": true} {
		t.Setenv("DDLFUZZ_NO_SEEDS", value)
		assert.Equal(t, want, noSeeds(), value)
	}
}

func TestPostgresDriverIsNotLinked(t *testing.T) {
	out, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	require.Contains(t, string(out), "ddlfuzz/target/open\n")
	assert.NotContains(t, string(out), "jackc/")
}
