package guide_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/guide"
)

func onServer(without ...feature.Feature) *guide.Guide {
	return guide.New(guide.Config{Info: driver.Info{Abilities: feature.All()}, Without: feature.Of(without...)})
}

// countNext returns how many of the guide's next scenarios have a feature.
func countNext(g *guide.Guide, scenarios int, f feature.Feature) (count int) {
	for range scenarios {
		if g.Next().Uses().Has(f) {
			count++
		}
	}
	return count
}

func TestOnlyATargetWithRawSQLGetsIt(t *testing.T) {
	assert.Greater(t, countNext(onServer(), 40, feature.RawSQL), 20)
	assert.Zero(t, countNext(onServer(feature.RawSQL), 10, feature.RawSQL))
	assert.Zero(t, countNext(newBench().guide(guide.Config{}), 10, feature.RawSQL))
}

func TestNeitherGeneratorUsesAFeatureThatIsOff(t *testing.T) {
	off := feature.Of(feature.Update, feature.AddUniqueIndex, feature.Partitions, feature.Decimal, feature.AutoIncrement)
	g := onServer(off.List()...)
	for range 40 {
		s := g.Next()
		assert.Empty(t, s.Uses().Intersect(off).List(), "%s", s)
	}
	assert.Empty(t, g.Features().Intersect(off).List())
}

func TestOnlyWhatMeetsAJobCountsAsInItsMiddle(t *testing.T) {
	s := parse(`
setup CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, k FLOAT)
setup INSERT INTO t (k) VALUES (127)
setup CREATE TABLE untouched (k BLOB)
exec c1 SET time_zone = '+08:00'
exec c2 SET sql_mode = ''
exec c2 DELETE FROM t ORDER BY id LIMIT 1
submit j1 ALTER TABLE t MODIFY k DOUBLE
submit j2 ALTER TABLE t ADD COLUMN e ENUM('a')
advance j1 write-only
exec c1 UPDATE IGNORE t SET k = 1.5
exec c2 REPLACE INTO t VALUES (1, 'x')
advance j1 done
exec c1 ANALYZE TABLE t
`)
	record := &trace.Trace{}
	for _, op := range s.Ops {
		step := trace.Step{Op: op}
		switch {
		case op.Verb == script.Advance:
			step.Updates = []trace.Update{{Jobs: []trace.Job{{Name: op.Job, Phase: op.Phase}}}}
		case op.Uses().Has(feature.Replace):
			step.Result = &trace.Result{Err: &trace.Error{Code: 1265}}
		case op.SQL != nil:
			step.Result = &trace.Result{Affected: 1}
		}
		record.Steps = append(record.Steps, step)
	}
	feedback := onServer().Observe(s, record)
	assert.Equal(t, "raw-sql, modify-column, update, float, double, auto-increment, update-ignore, time-zone, rounding-value", feedback.MidJob.String())
	assert.Equal(t, []guide.Cell{{Phase: script.WriteOnly, DML: feature.Update, Job: "j1"}}, feedback.Cells)
}

func TestAPreparedStatementCountsWhenItIsExecuted(t *testing.T) {
	b := newBench()
	const start = `
setup CREATE TABLE t (id INT PRIMARY KEY, k INT)
exec c1 PREPARE BINARY p FROM 'DELETE FROM t WHERE id = ?'
submit j1 ALTER TABLE t ADD INDEX i (k)
advance j1 write-only
`
	assert.Empty(t, b.observe(b.guide(guide.Config{}), parse(start)).MidJob.List())
	got := b.observe(b.guide(guide.Config{}), parse(start+"exec c1 EXECUTE p USING 1\nsubmit j2 CREATE TABLE u (id INT)\nadvance j2 done"))
	assert.Equal(t, "create-table, add-index, prepared, binary-prepared", got.MidJob.String())
}
