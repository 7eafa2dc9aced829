package selfcheck

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

func TestAJobKeepsTheRows(t *testing.T) {
	start := func(job string) *builder { return newBuilder(t, "1,1.5", "2,2.5").submit(job) }
	const index, modify = "ALTER TABLE t ADD INDEX i (v)", "ALTER TABLE t MODIFY v INT"

	b := start(index)
	b.step(midway, func() { b.holds("2,2.5", "1,1.5") }).passes()
	b.step(done, func() { b.holds("1,1.5") }).breaks(RowsChanged)

	b = start(index).step(midway, nil).exec("c1 DELETE FROM t WHERE id = 2")
	b.holds("1,1.5")
	b.step(done, nil).passes()

	for content, want := range map[string][]Fault{"1,2 2,3": nil, "1,2 3,3": {RowsChanged}} {
		b = start(modify)
		b.step(done, func() { b.table.Columns[1].ID = 3; b.holds(strings.Fields(content)...) }).breaks(want...)
	}

	b = start("RENAME TABLE t TO u")
	b.step(done, func() { b.table.Name = "u"; b.holds() }).breaks(RowsChanged)
}

func TestATableMayLeaveForAnotherDatabase(t *testing.T) {
	for job, want := range map[string][]Fault{"RENAME TABLE t TO other.t": nil, "ALTER TABLE t ADD COLUMN c INT": {RowsChanged}} {
		b := newBuilder(t, "1,1").submit(job)
		b.step(done, func() { b.table.Name, b.table.ID = "u", 2 }).breaks(want...)
	}
}

func TestAJobLeavesOtherTablesAsTheyWere(t *testing.T) {
	for job, want := range map[string][]Fault{"CREATE TABLE u LIKE t": {BystanderChanged}, "ALTER TABLE t COMMENT 'x'": nil} {
		b := newBuilder(t, "1,1").submit(job)
		b.step(done, func() { b.create += " COMMENT='x'" }).breaks(want...)
	}
}

func TestAJobRemovesOnlyTheRowsThatItNames(t *testing.T) {
	for name, c := range map[string]struct {
		ids   [2]int64
		parts [][]trace.Row
		want  []Fault
	}{
		"the one named":        {[2]int64{12, 11}, [][]trace.Row{nil, rows("2,2")}, nil},
		"the other too":        {[2]int64{12, 13}, [][]trace.Row{nil, nil}, []Fault{RowsChanged}},
		"rows in a new one":    {[2]int64{12, 11}, [][]trace.Row{rows("1,1"), rows("2,2")}, []Fault{RowsChanged}},
		"before it takes hold": {[2]int64{10, 11}, [][]trace.Row{nil, rows("2,2")}, []Fault{RowsChanged}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBuilder(t)
			b.table.Partitions, b.parts = []trace.Partition{{Name: "p0", ID: 10}, {Name: "p1", ID: 11}}, [][]trace.Row{rows("1,1"), rows("2,2")}
			b.submit("ALTER TABLE t TRUNCATE PARTITION p0").step(done, func() {
				b.table.Partitions, b.parts = []trace.Partition{{Name: "p0", ID: c.ids[0]}, {Name: "p1", ID: c.ids[1]}}, c.parts
			}).breaks(c.want...)
		})
	}
}

func TestAFailedJobLeavesNoTrace(t *testing.T) {
	for change, want := range map[[2]string][]Fault{
		{"`v` float", "`v` float NOT NULL"}: {TraceLeft},
		{"\n)", "\n) AUTO_INCREMENT=30001"}: nil,
	} {
		b := newBuilder(t, "1,1").submit("ALTER TABLE t MODIFY v INT NOT NULL").step(midway, nil)
		b.step(failed(trace.Truncated), func() { b.create = strings.Replace(b.create, change[0], change[1], 1) }).breaks(want...)
	}
}

func TestAJobThatFailsIsNotBlamedForAnotherWithItsStatement(t *testing.T) {
	b := newBuilder(t, "1,1").submit("ALTER TABLE t MODIFY v INT NOT NULL")
	first := b.record.Steps[1].Op
	b.line("submit j2 ALTER TABLE t MODIFY v INT NOT NULL").Op.SQL = first.SQL
	b.step(midway, nil).step(done, func() { b.create = strings.Replace(b.create, "float", "int NOT NULL", 1) })
	second, last := failed(trace.Truncated), &b.record.Steps[len(b.record.Steps)-1].Updates[0]
	second.Name = "j2"
	last.Jobs = append(last.Jobs, second)
	b.passes()
}

func TestNoTwoThingsOfAKindHaveOneName(t *testing.T) {
	for objects, repeat := range map[Objects]func(*trace.Catalog){
		Tables:           func(c *trace.Catalog) { c.Tables = append(c.Tables, trace.Table{Name: "t", ID: 2}) },
		Columns:          func(c *trace.Catalog) { c.Tables[0].Columns[1].Name = "id" },
		Indexes:          func(c *trace.Catalog) { c.Tables[0].Indexes = []trace.Index{{Name: "i"}, {Name: "k"}, {Name: "i"}} },
		Partitions:       func(c *trace.Catalog) { c.Tables[0].Partitions = []trace.Partition{{Name: "p"}, {Name: "p"}} },
		CheckConstraints: func(c *trace.Catalog) { c.Tables[0].Checks = []trace.Check{{Name: "c"}, {Name: "c"}} },
		ForeignKeys:      func(c *trace.Catalog) { c.Tables[0].ForeignKeys = []trace.ForeignKey{{Name: "f"}, {Name: "f"}} },
	} {
		b := newBuilder(t).submit("ALTER TABLE t COMMENT 'x'").step(done, nil).exec("c1 DELETE FROM t").finish()
		b.passes()
		repeat(&b.record.Steps[len(b.record.Steps)-1].Views[0].Catalog)
		b.breaks(NameShared)
		require.Equal(t, objects, Judge(&b.record).Violations[0].Objects)
	}
}

func TestTheRebuiltTable(t *testing.T) {
	scan := func(lines ...string) trace.Pair {
		return trace.Pair{Kind: trace.AllRows, Original: trace.Result{Rows: rows("1,1")}, Copy: trace.Result{Rows: rows(lines...)}}
	}
	table := func(rebuilt trace.RebuiltTable) trace.Rebuild {
		rebuilt.Name = "t"
		return trace.Rebuild{Tables: []trace.RebuiltTable{rebuilt}}
	}
	pairs := func(p ...trace.Pair) trace.Rebuild { return table(trace.RebuiltTable{Pairs: p}) }
	reference := func(r trace.Result) trace.Rebuild {
		return trace.Rebuild{References: []trace.Reference{{Child: "t", Orphans: r}}}
	}
	noDefault := pairs(trace.Pair{Kind: trace.Insertion, Original: refused(trace.NoDefault)})
	rejected := table(trace.RebuiltTable{Rejected: refused(trace.NoPartition).Err})
	for name, c := range map[string]struct {
		after   string
		rebuild trace.Rebuild
		want    []Fault
	}{
		"alike":             {"", pairs(scan("1,1")), nil},
		"other values":      {"", pairs(scan("1,2")), []Fault{CopyRowsDiffer}},
		"refused":           {"", table(trace.RebuiltTable{Refused: refused(trace.BadDefault).Err}), []Fault{DefinitionRefused}},
		"rejected":          {"", rejected, []Fault{RowsRejected}},
		"not validated":     {"ALTER TABLE t EXCHANGE PARTITION p0 WITH TABLE u WITHOUT VALIDATION", rejected, nil},
		"no default":        {"", noDefault, []Fault{CopyWriteDiffers}},
		"a dropped default": {"ALTER TABLE t ALTER v DROP DEFAULT", noDefault, nil},
		"an orphan":         {"", reference(trace.Result{Rows: rows("7")}), []Fault{Orphans}},
		"checks were off":   {"SET @@foreign_key_checks = 0", reference(trace.Result{Rows: rows("7")}), nil},
		"off in a dump":     {"/*!40014 SET @was=@@FOREIGN_KEY_CHECKS, FOREIGN_KEY_CHECKS=0 */", reference(trace.Result{Rows: rows("7")}), nil},
		"off by a hint":     {"DELETE /*+ SET_VAR(foreign_key_checks = 0) */ FROM t", reference(trace.Result{Rows: rows("7")}), nil},
		"only asked for":    {"SELECT @@foreign_key_checks", reference(trace.Result{Rows: rows("7")}), []Fault{Orphans}},
		"no parent table":   {"", reference(refused(trace.NoSuchTable)), []Fault{ParentMissing}},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBuilder(t, "1,1")
			if c.after != "" {
				b.exec("c1 " + c.after)
			}
			b.finish().record.Rebuild = &c.rebuild
			b.breaks(c.want...)
		})
	}
}

func TestAStoredExpressionMayFollowItsWritersSettings(t *testing.T) {
	for setting, want := range map[string][]Fault{
		"time_zone = '+03:00'":        nil,
		"div_precision_increment = 8": nil,
		"tidb_mem_quota_query = 9":    {CopyRowsDiffer},
	} {
		b := newBuilder(t, "1,1")
		b.create, b.table.Columns[1].Generated = "CREATE TABLE `t` (`id` int, `v` float GENERATED ALWAYS AS (from_unixtime(`id`) / 3) STORED)", "x"
		scan := trace.Pair{Kind: trace.AllRows, Original: trace.Result{Rows: rows("1,1")}, Copy: trace.Result{Rows: rows("1,2")}}
		b.exec("c1 SET " + setting).finish().record.Rebuild = &trace.Rebuild{Tables: []trace.RebuiltTable{{Name: "t", Pairs: []trace.Pair{scan}}}}
		b.breaks(want...)
	}
}

func TestATableThatNothingJudgedCannotPass(t *testing.T) {
	b := newBuilder(t, "1,1")
	b.record.Steps = nil
	b.exec("c1 CREATE TABLE t LIKE mysql.tidb").finish()
	b.record.Rebuild = &trace.Rebuild{Tables: []trace.RebuiltTable{{Name: "t", Refused: refused(trace.SyntaxError).Err}}}
	require.ErrorContains(t, NothingJudged(&b.record), "nothing judged table t")
	require.False(t, Cover(&b.record).Rows)

	b.record.Rebuild.Tables[0].Refused = nil
	require.NoError(t, NothingJudged(&b.record))
	require.Equal(t, Coverage{Checks: []Check{RebuiltTable}, Rows: true}, Cover(&b.record))
}

func BenchmarkJudge(b *testing.B) {
	for _, n := range []int{1_000, 10_000, 100_000} {
		b.Run(fmt.Sprint(n, " rows"), func(b *testing.B) {
			content := make([]string, n)
			for i := range content {
				content[i] = fmt.Sprint(i, ",", i%7)
			}
			h := newBuilder(b, content...).submit("ALTER TABLE t ADD INDEX i (v)").step(midway, nil).exec("c1 UPDATE t SET v = v")
			h.step(done, nil).finish().twins(rows(content...), nil)
			for b.Loop() {
				h.passes()
			}
		})
	}
}
