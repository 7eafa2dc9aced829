package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/postgres/internal/dialect"
)

// index is an index in any state: live, then ready for writes, then valid for reads.
type index struct {
	trace.Index
	live, ready, valid bool
	stored             string
	key                dialect.Key
}

// indexes holds the indexes of each table, oldest first.
type indexes map[string][]index

func (all indexes) find(table, name string) *index {
	if i := slices.IndexFunc(all[table], func(x index) bool { return x.Name == name }); i >= 0 {
		return &all[table][i]
	}
	return nil
}

// indexQuery gives a row for each part of each index of the tables that are there now.
const indexQuery = `SELECT t.relname, c.relname, x.indexrelid, x.indisunique, x.indislive, x.indisready, x.indisvalid,
		(SELECT attname FROM pg_attribute WHERE attrelid = t.oid AND attnum = x.indkey[n - 1]), pg_get_indexdef(c.oid, n, false)
	FROM pg_depend d JOIN pg_class t ON t.oid = d.objid JOIN pg_index x ON x.indrelid = t.oid
		JOIN pg_class c ON c.oid = x.indexrelid, generate_series(1, x.indnkeyatts) AS n
	WHERE d.refclassid = 'pg_namespace'::regclass AND d.refobjid = to_regnamespace('scenario') AND d.classid = 'pg_class'::regclass
	ORDER BY x.indexrelid, n`

func readIndexes(ctx context.Context, c *conn) (indexes, error) {
	rows, err := c.ask(ctx, indexQuery)
	if err != nil {
		return nil, fmt.Errorf("reading pg_index: %w", err)
	}
	all := indexes{}
	for _, row := range rows {
		table, stored := row[0].Text, row[1].Text
		name := dialect.IndexName(table, stored)
		if all.find(table, name) == nil {
			id, _ := strconv.ParseInt(row[2].Text, 10, 64)
			all[table] = append(all[table], index{
				Index: trace.Index{Name: name, ID: id, Unique: isTrue(row[3])},
				live:  isTrue(row[4]), ready: isTrue(row[5]), valid: isTrue(row[6]), stored: stored,
			})
		}
		part := trace.Part{Column: row[7].Text}
		if row[7].Null {
			part.Expr = row[8].Text
		}
		x := all.find(table, name)
		x.Parts, x.key = append(x.Parts, part), append(x.key, row[8].Text)
	}
	return all, nil
}

// catalog describes the schema. Columns are as declared, since PostgreSQL's types only stand in for them
// and no job changes one.
func (s *session) catalog(all indexes) *trace.Catalog {
	catalog := &trace.Catalog{}
	for _, name := range slices.Sorted(maps.Keys(s.tables)) {
		table := trace.Table{Name: name, ID: s.tableIDs[name], Detailed: true}
		for _, c := range s.tables[name].Columns {
			if c.Type.Kind.IsString() {
				c.Type.Collation = ast.Bin
			}
			column := trace.Column{Name: c.Name, Type: c.Type, NotNull: dialect.Required(s.tables[name], c)}
			if c.Default != nil && c.Default.Kind != ast.NullLiteral {
				column.HasDefault, column.Default = true, c.Default.Plain()
			}
			table.Columns = append(table.Columns, column)
		}
		for _, x := range all[name] {
			if x.valid {
				table.Indexes = append(table.Indexes, x.Index)
			} else {
				table.Unfinished = append(table.Unfinished, "index "+x.Name)
			}
		}
		catalog.Tables = append(catalog.Tables, table)
	}
	return catalog
}
