package textgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
)

func tableName(t *table) string { return t.name }

func wholeTable(sql string, others []*table, publish func()) *change {
	return &change{sql: sql, kind: course.WholeTable, alone: true, statement: true, others: others, publish: publish}
}

func (g *generator) renameTable(t *table) *change {
	name := g.newName("t")
	return wholeTable("RENAME TABLE "+t.name+" TO "+name, nil, func() { t.name = name })
}

// renameTables moves tables among a few names, so that one often takes a name that another has just left.
func (g *generator) renameTables(t *table) *change {
	tables := g.tables
	if len(tables) < 2 {
		return nil
	}
	names, free := mapped(tables, tableName), []string{g.newName("t")}
	var moves []string
	moved := []*table{t}
	for at, count := slices.Index(tables, t), g.between(2, 4); len(moves) < count; at = g.IntN(len(tables)) {
		if g.chance(30) {
			free = append(free, g.newName("t"))
		}
		to := g.IntN(len(free))
		moves, moved = append(moves, names[at]+" TO "+free[to]), append(moved, tables[at])
		names[at], free[to] = free[to], names[at]
	}
	rename := wholeTable("RENAME TABLE "+strings.Join(moves, ", "), without(moved, t), func() {
		for i, renamed := range tables {
			renamed.name = names[i]
		}
	})
	// A statement that is meant for one of them may reach another.
	rename.begin = func() {
		for _, renamed := range moved {
			renamed.keyedByID, renamed.reusedID = false, true
		}
	}
	return rename
}

func (g *generator) dropTable(t *table) *change {
	return wholeTable("DROP TABLE "+t.name, nil, func() { g.tables = without(g.tables, t) })
}

func (g *generator) dropTables(t *table) *change {
	u := oneOf(g.random, without(g.tables, t)...)
	if u == nil {
		return nil
	}
	drop := wholeTable("DROP TABLE "+g.maybe(50, "IF EXISTS ")+list(shuffled(g.random, []*table{t, u}), tableName), []*table{u}, nil)
	drop.jobs, drop.publish = 2, func() { g.tables = without(g.tables, t, u) }
	return drop
}

func (g *generator) truncateTable(t *table) *change {
	return wholeTable("TRUNCATE TABLE "+t.name, nil, func() { t.gone, t.rows = append(t.gone, t.rows...), nil })
}

// createTable makes a table like t, or a child of some table.
func (g *generator) createTable(t *table) *change {
	made := t.like(g.newName("t"))
	sql := "CREATE TABLE " + made.name + " LIKE " + t.name
	if g.on.Has(feature.ForeignKey) {
		if k := g.newForeignKey(made); k != nil {
			made.foreignKeys = []*foreignKey{k}
			sql = made.definition()
		}
	}
	return &change{sql: sql, alone: true, statement: true, others: []*table{made}, publish: func() { g.tables = append(g.tables, made) }}
}

// rebaseIDs moves the next automatic id, or changes how ids are handed out.
func (g *generator) rebaseIDs(t *table) *change {
	switch c := t.counter(); {
	case c == nil:
		return nil
	case c.attributes != autoIncrement:
		return &change{sql: fmt.Sprintf("AUTO_RANDOM_BASE = %d", oneOf(g.random, 1, 100, 100000))}
	case g.chance(30):
		return &change{sql: fmt.Sprintf("AUTO_ID_CACHE = %d", oneOf(g.random, 2, 100)), alone: true}
	}
	return &change{sql: fmt.Sprintf("AUTO_INCREMENT = %d", oneOf(g.random, 1, 100, 100000))}
}

func (g *generator) shardRowIDs(t *table) *change {
	if slices.ContainsFunc(t.indexes, func(x *index) bool { return x.clustered }) {
		return nil
	}
	return &change{sql: fmt.Sprintf("SHARD_ROW_ID_BITS = %d", g.between(0, 6)), alone: true}
}
