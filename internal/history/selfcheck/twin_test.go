package selfcheck

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

const unique = "ALTER TABLE t ADD UNIQUE INDEX i (v)"

func planned(b *builder, order trace.TwinOrder) string {
	var lines []string
	for _, line := range newTimeline(&b.record).plan(trace.TwinKey{Order: order}).Lines[1:] {
		first, _, _ := strings.Cut(line.Op.SQL.String(), " ")
		lines = append(lines, first)
	}
	return strings.Join(lines, " ")
}

func TestATwinRunsEachJobWhereItTookEffect(t *testing.T) {
	b := newBuilder(t).submit(unique).step(midway, nil).exec("c1 DELETE FROM t")
	b.step(midway, func() { b.table.Indexes = []trace.Index{{Name: "i"}} }).exec("c1 UPDATE t SET v = 1").step(done, nil).finish()
	require.Equal(t, "DELETE ALTER UPDATE", planned(b, trace.JobsLast))
}

func TestATwinMovesAJobOutOfATransactionThatUsesItsTable(t *testing.T) {
	b := newBuilder(t).submit(unique).step(midway, nil).exec("c1 BEGIN", "c1 DELETE FROM t").step(done, nil)
	b.exec("c2 UPDATE t SET v = 1", "c1 COMMIT").finish()
	require.Equal(t, "BEGIN DELETE UPDATE COMMIT ALTER", planned(b, trace.JobsLast))
	require.Equal(t, "BEGIN DELETE COMMIT ALTER UPDATE", planned(b, trace.TransactionsFirst))
	require.Equal(t, "ALTER BEGIN DELETE UPDATE COMMIT", planned(b, trace.JobsFirst))
}

func TestATwinLeavesOutWhatFailed(t *testing.T) {
	b := newBuilder(t).submit(unique).step(midway, nil).fails("c1 DELETE FROM t", trace.SchemaChanged).fails("c1 UPDATE t SET v = 1", trace.DuplicateKey)
	b.exec("c2 BEGIN OPTIMISTIC").fails("c2 COMMIT", trace.WriteConflict).step(failed(trace.Cancelled), nil).finish()
	require.Equal(t, "BEGIN UPDATE ROLLBACK BEGIN ROLLBACK", planned(b, trace.JobsLast))
}

func TestARunWithNothingDuringAJobNeedsNoTwin(t *testing.T) {
	b := newBuilder(t).exec("c1 DELETE FROM t").submit(unique).step(midway, nil).step(done, nil).exec("c1 DELETE FROM t").finish()
	require.Nil(t, NextTwin(&b.record))
}

func TestRowsThatDifferFromTheTwinsAreAViolationUnlessInDoubt(t *testing.T) {
	for write, doubt := range map[string]string{
		"UPDATE t SET v = 2":                         "",
		"UPDATE t SET v = 2 ORDER BY id LIMIT 1":     "",
		"UPDATE t SET v = 2 ORDER BY v LIMIT 1":      "order of the rows",
		"UPDATE t SET v = RAND()":                    "chance",
		"INSERT IGNORE INTO t (id, v) VALUES (2, 1)": "half in force",
	} {
		t.Run(write, func(t *testing.T) {
			run := func() *builder {
				b := newBuilder(t, "1,1", "2,1").submit(unique).step(midway, nil).exec("c1 " + write)
				b.record.Steps[len(b.record.Steps)-1].Result.Affected = 1 // and none in the twin
				return b.step(done, nil).finish()
			}
			agreed := run().twins(rows("1,1", "2,1"), nil)
			agreed.passes()
			require.Contains(t, Cover(&agreed.record).Checks, SerialTwin)

			b := run().twins(rows("1,2", "2,1"), nil)
			require.NotContains(t, Cover(&b.record).Checks, SerialTwin)
			if doubt == "" {
				b.breaks(TwinRowsDiffer)
				return
			}
			b.passes()
			require.Contains(t, Cover(&b.record).TwinUndecided, doubt)
		})
	}
}

func TestAnEqualCountShowsThatNoRuleWasMetOnlyIfAConflictWouldChangeIt(t *testing.T) {
	for _, c := range []struct {
		write             string
		primaryKey, hides bool
	}{
		{"REPLACE INTO t VALUES (1, 1)", false, true},
		{"REPLACE INTO t VALUES (1, 1)", true, false},
		{"INSERT INTO t VALUES (1, 1), (2, 2) ON DUPLICATE KEY UPDATE v = 1", true, true},
		{"INSERT INTO t VALUES (1, 1) ON DUPLICATE KEY UPDATE v = 1", true, false},
		{"INSERT IGNORE INTO t VALUES (1, 1), (2, 2)", false, false},
	} {
		t.Run(c.write, func(t *testing.T) {
			b := newBuilder(t, "1,1")
			if c.primaryKey {
				b.table.Indexes = []trace.Index{{Name: ast.PrimaryName, Unique: true, Parts: []trace.Part{{Column: "id"}}}}
			}
			b.submit(unique).step(midway, nil).exec("c1 " + c.write)
			b.record.Steps[len(b.record.Steps)-1].Result.Affected = 2
			b.step(done, nil).finish().twins(rows("1,1"), func(p *Plan, l Line) trace.Result {
				result := failsIn(trace.JobsLast, "ALTER")(p, l)
				result.Affected = 2
				return result
			})
			if c.hides {
				b.passes()
			} else {
				b.breaks(FailsOnlyInTwin)
			}
		})
	}
}

func TestAWriteThatMetAJobsRuleIsAlsoTriedAfterTheJob(t *testing.T) {
	b := newBuilder(t, "1,1").submit(unique).step(midway, nil).exec("c1 REPLACE INTO t VALUES (1, 1)")
	b.record.Steps[len(b.record.Steps)-1].Result.Affected = 2
	b.step(done, nil).finish().twins(rows("1,1"), failsIn(trace.JobsLast, "ALTER")).passes()
	require.Equal(t, trace.JobsFirst, b.record.Twins[1].Order)
	require.Contains(t, Cover(&b.record).Checks, SerialTwin)
}

func TestEqualCountsProveNothingOnAnEngineThatDoesNotCountConflicts(t *testing.T) {
	run := func(rules trace.Rules) *builder {
		b := newBuilder(t, "1,1").submit(unique).step(midway, nil).exec("c1 REPLACE INTO t VALUES (1, 1)").step(done, nil).finish()
		b.record.Engine.Rules = rules
		return b.twins(rows("1,1", "2,1"), nil)
	}
	run(trace.Rules{}).breaks(TwinRowsDiffer)
	run(trace.Rules{UncountedWrites: true}).passes()
}

func TestValuesOfTheClockAreNotCompared(t *testing.T) {
	b := newBuilder(t, "1,10:00:00")
	b.table.Columns[1].Default = "CURRENT_TIMESTAMP"
	b.submit("ALTER TABLE t ADD INDEX i (id)").step(midway, nil).exec("c1 INSERT INTO t (id) VALUES (1)").step(done, nil).finish()
	b.twins(rows("1,10:00:01"), nil).passes()
	b.record.Twins = nil
	b.twins(rows("2,10:00:01"), nil).breaks(TwinRowsDiffer)
}

// failsIn answers 1062 to the statements that start with a word, in the twins of one order.
func failsIn(order trace.TwinOrder, word string) func(*Plan, Line) trace.Result {
	return func(p *Plan, line Line) trace.Result {
		if p.Order == order && strings.HasPrefix(line.Op.SQL.String(), word) {
			return refused(trace.DuplicateKey)
		}
		return trace.Result{}
	}
}

func TestAnAnalyzeBesideAJobNeedNotSucceedInTheTwin(t *testing.T) {
	b := newBuilder(t, "1,1").submit(unique).step(midway, nil).exec("c1 ANALYZE TABLE t", "c1 UPDATE t SET v = 1").step(done, nil).finish()
	b.twins(rows("1,1"), failsIn(trace.JobsLast, "ANALYZE")).passes()
	require.Contains(t, Cover(&b.record).Checks, SerialTwin)
}

func TestAWriteMayFailOnlyIfItDoesInSomeSerialOrder(t *testing.T) {
	run := func(answer func(*Plan, Line) trace.Result) *builder {
		b := newBuilder(t).submit(unique).step(midway, nil).fails("c1 INSERT INTO t VALUES (1, 1)", trace.DuplicateKey)
		return b.step(done, nil).finish().twins(nil, answer)
	}
	run(failsIn(trace.JobsLast, "INSERT")).passes()
	run(failsIn(trace.WriteThenJobs, "ALTER")).passes()
	run(failsIn(trace.JobsThenWrite, "INSERT")).passes()
	run(nil).breaks(FailsOnlyHere)
}

func TestAJobEndsAsItWouldAlone(t *testing.T) {
	run := func(end trace.Job, answer func(*Plan, Line) trace.Result) *builder {
		return newBuilder(t).submit(unique).step(midway, nil).exec("c1 INSERT INTO t VALUES (1, 1)").step(end, nil).finish().twins(nil, answer)
	}
	run(done, failsIn(trace.JobsLast, "ALTER")).breaks(FailsOnlyInTwin)
	run(failed(trace.DuplicateKey), failsIn(trace.JobAlone, "ALTER")).passes()
	run(failed(trace.DuplicateKey), nil).breaks(FailsOnlyHere)
	run(failed(trace.Cancelled), nil).passes()
}
