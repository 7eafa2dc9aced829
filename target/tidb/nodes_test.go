package tidb_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/history"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/simcheck/conformance"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target/tidb"
)

const faultHistories = "testdata/node-faults.json.gz"

// faultScenarios strike the owner at each phase of three jobs, inside a backfill that waits for a row lock, and in a rollback.
func faultScenarios(t *testing.T) (all []*scenario.Scenario) {
	const text = `
setup CREATE TABLE t (id INT PRIMARY KEY, a INT, b INT, KEY k (a))
setup INSERT INTO t VALUES (1, 1, 1), (2, 2, 2), (3, 3, 3)
submit j1 ALTER TABLE t %s
%s
exec c1 INSERT INTO t VALUES (4, 4, 4)
%s n1
exec c2@n2 UPDATE t SET a = 5, b = 5 WHERE id = 1
exec c9@n2 COMMIT
step j1
exec c2 DELETE FROM t WHERE id = 2
check
step j1
%s n1
exec c3 UPDATE t SET a = 6, b = 6 WHERE id = 4
exec c3 SELECT id FROM t FORCE INDEX (k) WHERE a = 5
advance j1 done
`
	for _, job := range []struct{ change, phases string }{
		{"ADD UNIQUE INDEX u (b)", "queued delete-only write-only backfill public"},
		{"MODIFY a VARCHAR(12)", "queued delete-only write-only backfill public old-delete-only"},
		{"PARTITION BY HASH (id) PARTITIONS 2", "queued delete-only write-only backfill delete-reorg public"},
	} {
		ways := map[string]string{
			"a rollback": "advance j1 write-only\ncancel j1\nstep j1",
			"a scan":     "advance j1 backfill\nexec c9@n2 BEGIN\nexec c9 UPDATE t SET b = 9 WHERE id = 3\nstep j1",
		}
		for phase := range strings.FieldsSeq(job.phases) {
			ways[phase] = "advance j1 " + phase
		}
		for _, fault := range [][2]script.Verb{{script.Crash, script.Restart}, {script.Freeze, script.Thaw}} {
			for place, lines := range ways {
				s, err := scenario.Parse(fmt.Sprintf("%s in %s of %s", fault[0], place, job.change), fmt.Appendf(nil, text, job.change, lines, fault[0], fault[1]))
				require.NoError(t, err)
				all = append(all, s)
			}
		}
	}
	slices.SortFunc(all, func(a, b *scenario.Scenario) int { return strings.Compare(a.Name(), b.Name()) })
	return all
}

func clusterSpec(t *testing.T) string {
	spec := os.Getenv("DDLFUZZ_TEST_CLUSTER")
	if spec == "" {
		t.Skip("set DDLFUZZ_TEST_CLUSTER to tidb-bin:PATH?pd=HOST:PORT")
	}
	return spec
}

func TestAJobWaitsForARowLockAcrossOwnersOnACluster(t *testing.T) {
	db := open(t, clusterSpec(t), tidb.Disruptive())
	for _, file := range []string{"testdata/cluster/late-commit.scenario", "testdata/cluster/lock-after-a-new-owner.scenario"} {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		s, err := scenario.Parse(file, text)
		require.NoError(t, err)
		r := replay.Run(t.Context(), db, s, replay.Strict())
		require.Equal(t, replay.Pass, r.Verdict, "%s%v\n%s", r.Reason, r.Findings, r.History)
		require.Contains(t, r.History.String(), "waiting for a row lock")
	}
}

func TestNodeFaultsOnACluster(t *testing.T) {
	all := faultScenarios(t)
	db, histories := open(t, clusterSpec(t), tidb.Disruptive(), tidb.Lanes(len(all))), make([]*history.History, len(all))
	var runs sync.WaitGroup
	for i, s := range all {
		runs.Go(func() {
			r := replay.Run(t.Context(), db, s, replay.Shared(), replay.Strict())
			histories[i] = r.History
			assert.Equal(t, replay.Pass, r.Verdict, "%s: %s%v\n%s", s.Name(), r.Reason, r.Findings, r.History)
		})
	}
	if runs.Wait(); *recordVerdicts {
		file, err := os.Create(faultHistories)
		require.NoError(t, err)
		require.NoError(t, conformance.Write(file, histories))
		require.NoError(t, file.Close())
	}
}

func TestNodeFaultsOnRecordedHistories(t *testing.T) {
	file, err := os.Open(faultHistories)
	require.NoError(t, err)
	defer file.Close()
	histories, err := conformance.Read(file)
	require.NoError(t, err)
	all := faultScenarios(t)
	require.Len(t, histories, len(all))
	for i, h := range histories {
		require.Equal(t, verbsOf(opaque.Unwrap(all[i]).Ops), verbsOf(ownOps(h)), "run TestNodeFaultsOnACluster with -record")
		require.Empty(t, oracle.Judge(h), all[i].Name())

		// The node that came back lacks the row that it had acknowledged.
		steps := opaque.Unwrap(h).Steps
		scan := &steps[len(steps)-1].Views[0].Tables[0].Scan
		scan.Rows = slices.DeleteFunc(scan.Rows, func(row trace.Row) bool { return row[0].Text == "4" })
		require.Equal(t, oracle.WrongRows, oracle.Judge(h)[0].Kind, all[i].Name())
	}
}
