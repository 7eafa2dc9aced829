package guide_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/guide"
)

func focused(focus ...feature.Feature) *guide.Guide {
	return guide.New(guide.Config{Info: driver.Info{Abilities: feature.All(), Nodes: 2}, Focus: feature.Of(focus...)})
}

func TestEachFeatureCanBeAFocus(t *testing.T) {
	if testing.Short() {
		t.Skip("it writes many scenarios")
	}
	t.Parallel()
	for _, f := range focused().Features().List() {
		assert.Equal(t, 3, countNext(focused(f), 3, f), "%s", f)
	}
	simulated := newBench().guide(guide.Config{}).Features()
	assert.Empty(t, newBench().guide(guide.Config{Focus: simulated}).Unwritable().List())
}

func TestAFocusPairsOneOfItsJobsWithOneOfItsOtherFeatures(t *testing.T) {
	g := focused(feature.ModifyColumn, feature.AddUniqueIndex, feature.Partitions, feature.ForeignKey)
	pairs := map[[2]feature.Feature]bool{}
	for range 30 {
		s, paired := g.Next(), false
		for _, job := range []feature.Feature{feature.ModifyColumn, feature.AddUniqueIndex} {
			for _, other := range []feature.Feature{feature.Partitions, feature.ForeignKey} {
				if s.Uses().Covers(feature.Of(job, other)) {
					pairs[[2]feature.Feature{job, other}], paired = true, true
				}
			}
		}
		assert.True(t, paired, "%s", s)
	}
	assert.Len(t, pairs, 4)
}

func TestFeaturesThatDoNotGoTogetherAreTriedApart(t *testing.T) {
	g := focused(feature.Reindex, feature.Enum) // each is written by only one generator
	var reindexes, enums int
	for range 12 {
		if uses := g.Next().Uses(); uses.Has(feature.Reindex) {
			reindexes++
		} else if assert.True(t, uses.Has(feature.Enum)) {
			enums++
		}
	}
	assert.Positive(t, reindexes)
	assert.Positive(t, enums)
}

func TestAFocusThatNoClientCanMeetIsUnwritable(t *testing.T) {
	config := guide.Config{Focus: feature.Of(feature.AddColumn), Without: feature.Writes().With(feature.Select)}
	assert.Equal(t, config.Focus, newBench().guide(config).Unwritable())
}

func TestOnlyTheWritesThatMeetTheFocusCountForIt(t *testing.T) {
	b, focus := newBench(), feature.Of(feature.AddColumn, feature.DropIndex, feature.Decimal)
	feedback := b.observe(b.guide(guide.Config{Focus: focus}), parse(`
setup CREATE TABLE t (id INT PRIMARY KEY, d DECIMAL(5,1))
submit j1 ALTER TABLE t ADD INDEX i (d)
advance j1 write-only
exec c1 INSERT INTO t VALUES (1, 1)
advance j1 done
submit j2 ALTER TABLE t ADD COLUMN c INT
advance j2 delete-only
exec c1 DELETE FROM t WHERE id = 1
exec c1 UPDATE t SET d = 2 WHERE id = 1
advance j2 done
submit j3 ALTER TABLE t DROP INDEX i
`))
	deleted := []guide.Cell{{Phase: script.DeleteOnly, DML: feature.Delete, Job: "j2"}}
	assert.Equal(t, map[feature.Feature][]guide.Cell{feature.AddColumn: deleted, feature.Decimal: deleted}, feedback.Focus)
	assert.True(t, feedback.WroteInFocus(focus))
	assert.False(t, feedback.WroteInFocus(feature.Of(feature.DropIndex, feature.Decimal)))
}
