package textgen

import (
	"fmt"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
)

// resized returns a change that leaves a table with other partitions.
func resized(p *partitioning, sql string, kind course.Kind, parts []partition) *change {
	return &change{sql: sql, kind: kind, alone: true, publish: func() { p.parts = parts }}
}

func (g *generator) addPartition(t *table) *change {
	p := t.partitioning
	if p == nil {
		return nil
	}
	if p.counted() {
		more := g.between(1, 2)
		return resized(p, fmt.Sprintf("ADD PARTITION PARTITIONS %d", more), course.Repartition, numbered(len(p.parts)+more))
	}
	next := 0
	for _, part := range p.parts {
		if !part.catchesAll() {
			next = max(next, slices.Max(part.ranks)+1)
		}
	}
	if next >= ranks || next == ranks-1 && p.method == byRange && g.chance(50) {
		return nil
	}
	added := g.divide([]int{next}, 1)
	return resized(p, "ADD PARTITION "+p.definitions(added), course.AddPartition, slices.Concat(p.parts, added))
}

func (g *generator) coalescePartition(t *table) *change {
	p := t.partitioning
	if p == nil || !p.counted() || len(p.parts) < 2 {
		return nil
	}
	return resized(p, "COALESCE PARTITION 1", course.Repartition, numbered(len(p.parts)-1))
}

func (g *generator) dropPartition(t *table) *change {
	p := t.partitioning
	if p == nil || p.counted() || len(p.parts) < 2 {
		return nil
	}
	at := g.IntN(len(p.parts))
	return resized(p, "DROP PARTITION "+p.parts[at].name, course.DropPartition, slices.Delete(slices.Clone(p.parts), at, at+1))
}

func (g *generator) truncatePartition(t *table) *change {
	p := t.partitioning
	if p == nil {
		return nil
	}
	parts := shuffled(g.random, p.parts)[:min(len(p.parts), oneOf(g.random, 1, 1, 2))]
	return &change{sql: "TRUNCATE PARTITION " + list(parts, partitionName), kind: course.TruncatePartition, alone: true}
}

// reorganizePartition splits or merges neighbours.
func (g *generator) reorganizePartition(t *table) *change {
	p := t.partitioning
	if p == nil || p.counted() {
		return nil
	}
	from := g.IntN(len(p.parts))
	to := min(from+g.between(1, 2), len(p.parts))
	var held []int
	for _, part := range p.parts[from:to] {
		held = append(held, part.ranks...)
	}
	parts := g.divide(without(held, ranks), g.between(1, 3))
	if slices.Contains(held, ranks) {
		parts = append(parts, partition{g.newName("q"), []int{ranks}})
	}
	return resized(p, "REORGANIZE PARTITION "+list(p.parts[from:to], partitionName)+" INTO "+p.definitions(parts),
		course.Repartition, slices.Concat(p.parts[:from], parts, p.parts[to:]))
}

func (g *generator) repartition(t *table) *change {
	p := g.newPartitioning(t)
	if p == nil || slices.ContainsFunc(t.indexes, func(x *index) bool { return x.condition != nil }) {
		return nil
	}
	var flipped []*index
	for _, x := range t.publicIndexes() {
		mustBeGlobal := x.unique && len(x.lacks(p.columns)) > 0
		if mustBeGlobal && (x.clustered || !g.able.Has(feature.GlobalIndex)) {
			return nil
		}
		global := mustBeGlobal || !x.clustered && g.may(feature.GlobalIndex, 40) && (x.unique || g.on.Has(feature.NonUniqueGlobalIndex))
		if global != x.global {
			flipped = append(flipped, x)
		}
	}
	updates := list(flipped, func(x *index) string { return x.name + when(x.global, " LOCAL") + when(!x.global, " GLOBAL") })
	return &change{
		sql: p.String() + when(updates != "", " UPDATE INDEXES ("+updates+")"), kind: course.Repartition, alone: true, columns: p.columns,
		publish: func() {
			t.partitioning = p
			for _, x := range flipped {
				x.global = !x.global
			}
		},
	}
}

func (g *generator) removePartitioning(t *table) *change {
	if t.partitioning == nil {
		return nil
	}
	return &change{sql: "REMOVE PARTITIONING", kind: course.Repartition, alone: true, publish: func() {
		t.partitioning = nil
		for _, x := range t.indexes {
			x.global = false
		}
	}}
}

// exchange is the table that was made to be swapped with one partition.
type exchange struct {
	table     *table
	partition string
	// doubles is set if the table holds copies of the other's rows, as when a load is staged twice.
	doubles bool
}

// copiesRows holds the jobs that read each row of a partitioned table, and write it or its key elsewhere.
var copiesRows = feature.Of(feature.AddIndex, feature.CoalescePartition, feature.ReorganizePartition, feature.Repartition, feature.RemovePartitioning)

func (g *generator) exchangePartition(t *table) *change {
	spare := g.exchange.table
	if t.partitioning == nil || spare == t || !slices.Contains(g.tables, spare) {
		return nil
	}
	// Only for the first job is it known which rows belong.
	unchecked := (spare.pinned != nil || g.exchange.doubles) && len(g.jobs) == 0
	return &change{
		sql:  "EXCHANGE PARTITION " + g.exchange.partition + " WITH TABLE " + spare.name + when(unchecked, " WITHOUT VALIDATION"),
		kind: course.ExchangePartition, alone: true, others: []*table{spare},
		begin: func() {
			// Nothing says what a statement does to a misplaced row, but no job may lose one. So only jobs follow.
			if unchecked && g.exchange.doubles {
				g.clientsRest, g.faults = true, 0
				g.kinds = where(jobKinds(), func(k jobKind) bool { return g.able.Has(k.feature) && copiesRows.Has(k.feature) })
			}
		},
		publish: func() {
			for _, r := range spare.rows {
				t.rows = append(t.rows, r.movedTo(spare, t))
			}
		},
	}
}

// movedTo returns a row of one table as a row of another, by the names of the columns.
func (r row) movedTo(from, to *table) row {
	moved := row{}
	for _, c := range from.writable() {
		if target := to.column(c.name); target != nil {
			moved[target] = r.get(c)
		}
	}
	return moved
}
