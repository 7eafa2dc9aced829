package migration

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlfile"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// madeUp stands for the file of a job that no file has.
const madeUp = "a made-up job"

// jobMaker writes the clauses of an ALTER TABLE. Each is "" if the table does not lend itself to it.
type jobMaker struct {
	*definition
	rng      *rand.Rand
	declared map[string]declaration
}

// madeUpJob returns a job of the kind that an application's migrations have. The server may yet refuse it.
func madeUpJob(rng *rand.Rand, d *definition, wanted func(script.Op) bool) (sqlfile.Statement, bool) {
	const attempts = 100
	m := jobMaker{d, rng, d.declarations()}
	combinable := []func() string{
		m.modify, m.modify, m.modify, m.modify, m.modify, m.addIndex, m.addIndex, m.addIndex, m.addColumn, m.addColumn,
		m.dropColumn, m.dropColumn, m.dropIndex, m.renameColumn, m.alterIndex,
	}
	for range attempts {
		clauses := []string{oneOf(rng, append(combinable, m.repartition, m.changePartitions, m.changePartitions, m.changePartitions, m.dropConstraint)...)()}
		if chance(rng, 15) {
			clauses = []string{oneOf(rng, combinable...)(), oneOf(rng, combinable...)()}
		}
		job := sqlfile.Statement{File: madeUp, Line: 1, Text: "ALTER TABLE " + sqlfile.Quote(d.Name) + " " + strings.Join(clauses, ", "), Variables: when(d.lenient, noMode)}
		if !slices.Contains(clauses, "") && wanted(script.Op{Verb: script.Submit, SQL: job.SQL()}) {
			return job, true
		}
	}
	return sqlfile.Statement{}, false
}

// newName returns a name that the definition lacks.
func (m jobMaker) newName(prefix string) string {
	for {
		if name := fmt.Sprintf("%s%d", prefix, m.rng.IntN(1000)); !words.Split(m.create).Mentions(name) {
			return name
		}
	}
}

func (m jobMaker) indexesOn(c trace.Column) []trace.Index {
	return where(m.Indexes, func(x trace.Index) bool {
		return slices.ContainsFunc(x.Parts, func(p trace.Part) bool { return p.Column == c.Name })
	})
}

// someColumn returns one that TiDB lets a job change freely, more likely one with an index. Its name is "" if there is none.
func (m jobMaker) someColumn() trace.Column {
	free := where(m.Columns, func(c trace.Column) bool {
		return !slices.ContainsFunc(m.indexesOn(c), func(x trace.Index) bool { return x.Name == ast.PrimaryName }) &&
			!slices.ContainsFunc(m.ForeignKeys, func(k trace.ForeignKey) bool { return slices.Contains(k.Columns, c.Name) })
	})
	if indexed := where(free, func(c trace.Column) bool { return len(m.indexesOn(c)) > 0 }); len(indexed) > 0 && chance(m.rng, 50) {
		free = indexed
	}
	return oneOf(m.rng, free...)
}

func (m jobMaker) modify() string {
	c := m.someColumn()
	if c.Name == "" || c.Generated != "" {
		return ""
	}
	d := m.declared[c.Name]
	spelling, characters, attributes := m.retyped(d), d.characters, d.attributes
	if spelling == "" || chance(m.rng, 15) {
		if spelling, attributes = d.spelling, "NOT NULL"; c.NotNull {
			attributes = "NULL"
		}
	}
	if !strings.Contains(spelling, "char") && !strings.Contains(spelling, "text") && !strings.HasPrefix(spelling, "enum") && !strings.HasPrefix(spelling, "set") {
		characters = ""
	}
	verb := "MODIFY COLUMN " + sqlfile.Quote(c.Name)
	if chance(m.rng, 10) {
		verb = "CHANGE COLUMN " + sqlfile.Quote(c.Name) + " " + m.newName("renamed")
	}
	return strings.Join(where([]string{verb, spelling, characters, attributes}, func(part string) bool { return part != "" }), " ")
}

// retyped returns a wider, a narrower or a related type, or "".
func (m jobMaker) retyped(d declaration) string {
	var types []string
	switch sized := func(name string, size int) string { return fmt.Sprintf("%s(%d)", name, max(size, 1)) }; d.Name {
	case "tinyint", "smallint", "mediumint", "int", "bigint":
		sign := when(d.Unsigned, " unsigned")
		types = []string{"bigint" + sign, "int" + sign, "smallint" + sign, d.Name + when(!d.Unsigned, " unsigned"), "decimal(22,2)", "varchar(24)"}
	case "decimal":
		types = []string{fmt.Sprintf("decimal(%d,%d)", d.Size+2, d.Scale+1), fmt.Sprintf("decimal(%d,%d)", d.Size, d.Scale/2), "bigint", "double"}
	case "float", "double":
		types = []string{"float", "double", "decimal(20,4)"}
	case "char", "varchar":
		types = []string{sized("varchar", d.Size+16), sized("varchar", d.Size/2), sized("char", min(d.Size, 255)), sized("varchar", d.Size), "text"}
	case "binary", "varbinary":
		types = []string{sized("varbinary", d.Size+4), sized(d.Name, d.Size/2)}
	case "tinytext", "text", "mediumtext", "longtext":
		types = []string{"longtext", "tinytext", "varchar(255)"}
	case "tinyblob", "blob", "mediumblob", "longblob":
		types = []string{"longblob", "varbinary(255)"}
	case "date", "datetime", "timestamp":
		types = []string{sized("datetime", d.Scale), sized("timestamp", d.Scale), "datetime", "timestamp", "date", "datetime(6)"}
	case "time":
		types = []string{"time", "time(3)", "varchar(24)"}
	case "enum", "set":
		quoted := func(member string) string { return "'" + escape.Replace(member) + "'" }
		members := func(all []string) string { return d.Name + "(" + list(all, quoted) + ")" }
		types = []string{members(append(slices.Clone(d.Members), m.newName("m"))), members(shuffled(m.rng, d.Members)), "varchar(255)"}
	case "json":
		types = []string{"longtext"}
	}
	return oneOf(m.rng, where(types, func(t string) bool { return t != d.spelling })...)
}

func (m jobMaker) addIndex() string {
	columns := where(shuffled(m.rng, m.Columns), func(c trace.Column) bool {
		return !slices.Contains([]string{"json", "vector"}, m.declared[c.Name].Name)
	})
	parts := list(columns[:min(len(columns), oneOf(m.rng, 1, 1, 2))], func(c trace.Column) string {
		d := m.declared[c.Name]
		long := strings.HasSuffix(d.Name, "text") || strings.HasSuffix(d.Name, "blob") || strings.HasPrefix(d.Name, "var") && d.Size > 255
		return sqlfile.Quote(c.Name) + when(long, "(16)")
	})
	unique := chance(m.rng, 45)
	return when(parts != "", "ADD "+when(unique, "UNIQUE ")+"INDEX "+m.newName("i")+" ("+parts+")"+when(m.Partitioning != nil && (unique || chance(m.rng, 30)), " GLOBAL"))
}

func (m jobMaker) addColumn() string {
	return "ADD COLUMN " + m.newName("added") + " " + oneOf(m.rng, "int", "bigint NOT NULL DEFAULT 7", "varchar(32)", "varchar(32) NOT NULL DEFAULT 'a'", "decimal(10,2) NOT NULL",
		"datetime", "timestamp NOT NULL DEFAULT CURRENT_TIMESTAMP", "text", "json", "enum('a','b') NOT NULL") +
		oneOf(m.rng, "", "", " FIRST", " AFTER "+sqlfile.Quote(oneOf(m.rng, m.Columns...).Name))
}

func (m jobMaker) dropColumn() string {
	c := m.someColumn()
	composite := slices.ContainsFunc(m.indexesOn(c), func(x trace.Index) bool { return len(x.Parts) > 1 })
	return when(c.Name != "" && !composite && len(m.Columns) > 1, "DROP COLUMN "+sqlfile.Quote(c.Name))
}

func (m jobMaker) renameColumn() string {
	return "RENAME COLUMN " + sqlfile.Quote(oneOf(m.rng, m.Columns...).Name) + " TO " + m.newName("renamed")
}

// onIndex returns a clause with a secondary index in the place of its %s.
func (m jobMaker) onIndex(clause string) string {
	x := oneOf(m.rng, where(m.Indexes, func(x trace.Index) bool { return x.Name != ast.PrimaryName })...)
	return when(x.Name != "", fmt.Sprintf(clause, sqlfile.Quote(x.Name)))
}

func (m jobMaker) dropIndex() string { return m.onIndex("DROP INDEX %s") }

func (m jobMaker) alterIndex() string {
	return m.onIndex(oneOf(m.rng, "ALTER INDEX %s INVISIBLE", "RENAME INDEX %s TO "+m.newName("i")))
}

func (m jobMaker) dropConstraint() string {
	keys := mapped(m.ForeignKeys, func(k trace.ForeignKey) string { return "DROP FOREIGN KEY " + sqlfile.Quote(k.Name) })
	return oneOf(m.rng, append(keys, mapped(m.Checks, func(k trace.Check) string { return "DROP CHECK " + sqlfile.Quote(k.Name) })...)...)
}

// repartition partitions by the first column of the primary key. Each unique index that lacks that column becomes global.
func (m jobMaker) repartition() string {
	name := m.Columns[0].Name
	if key := m.Index(ast.PrimaryName); key != nil {
		name = cmp.Or(key.Parts[0].Column, name)
	}
	holding := m.indexesOn(trace.Column{Name: name})
	global := list(where(m.Indexes, func(x trace.Index) bool {
		return x.Unique && !slices.ContainsFunc(holding, func(other trace.Index) bool { return other.Name == x.Name })
	}), func(x trace.Index) string { return sqlfile.Quote(x.Name) + " GLOBAL" })
	method := cmp.Or(when(strings.HasSuffix(m.declared[name].Name, "int"), "HASH"), "KEY")
	return when(len(m.ForeignKeys) == 0, fmt.Sprintf("PARTITION BY %s (%s) PARTITIONS 3", method, sqlfile.Quote(name))+when(global != "", " UPDATE INDEXES ("+global+")"))
}

func (m jobMaker) changePartitions() string {
	if m.Partitioning == nil {
		return ""
	}
	name := sqlfile.Quote(oneOf(m.rng, m.Partitions...).Name)
	clauses := []string{"TRUNCATE PARTITION " + name, "REMOVE PARTITIONING"}
	switch at := m.rng.IntN(max(len(m.Partitions)-1, 1)); {
	case m.Partitioning.Kind == trace.ByHash || m.Partitioning.Kind == trace.ByKey:
		clauses = append(clauses, "ADD PARTITION PARTITIONS 1", "COALESCE PARTITION 1")
	case len(m.Partitions) > 1:
		low, high := m.Partitions[at], m.Partitions[at+1]
		bound := "LESS THAN (" + high.Values + ")"
		if m.Partitioning.Kind == trace.ByList || m.Partitioning.Kind == trace.ByListColumns {
			bound = "IN (" + low.Values + ", " + high.Values + ")"
		}
		clauses = append(clauses, "DROP PARTITION "+name,
			fmt.Sprintf("REORGANIZE PARTITION %s, %s INTO (PARTITION %s VALUES %s)", sqlfile.Quote(low.Name), sqlfile.Quote(high.Name), m.newName("merged"), bound))
	}
	return oneOf(m.rng, clauses...)
}
