// Package dialect translates the SQL subset from TiDB's dialect to PostgreSQL's,
// keeping MySQL's meaning, and PostgreSQL's errors back to MySQL's numbers.
package dialect

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// PostgreSQL prunes a page once it is fuller than its fillfactor. With the lowest
// fillfactor and this much padding, one row stays under that mark and two versions
// pass it. So a table of a few rows spans pages, has room for HOT updates, and is
// pruned as a large and busy one is.
const (
	fillfactor   = 10
	paddingBytes = 420
)

// maxName leaves room in PostgreSQL's 63 bytes for a suffix such as _ccnew12.
const maxName = 55

// The names of the constraints that stand in for MySQL's types start with these.
const (
	rangeCheck  = "range of "
	lengthCheck = "length of "
)

// Ident quotes a name.
func Ident(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// Quote quotes a string, for a connection with standard_conforming_strings.
func Quote(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

// An index's name is unique in its table for MySQL, and in its schema for PostgreSQL.
func indexIdent(table, index string) string { return Ident(table + "." + index) }

// IndexName returns the scenario's name for an index that the server calls stored.
func IndexName(table, stored string) string { return strings.TrimPrefix(stored, table+".") }

// CreateTable returns the statements that make a table and its indexes.
func CreateTable(def *ast.CreateTable) (string, error) {
	if len(def.Table) > maxName {
		return "", tooLong(def.Table)
	}
	var items, indexes, taken []string
	for _, c := range def.Columns {
		if len(c.Name) > maxName {
			return "", tooLong(c.Name)
		}
		items = append(items, columnDef(def, c))
	}
	items = append(items, fmt.Sprintf(`"ddlfuzz padding" text DEFAULT repeat('.', %d)`, paddingBytes))
	for _, x := range def.Indexes {
		sql, name, err := createIndex(def, x, taken, "")
		if err != nil {
			return "", err
		}
		indexes, taken = append(indexes, sql), append(taken, name)
	}
	create := fmt.Sprintf("CREATE TABLE %s (%s) WITH (fillfactor = %d, autovacuum_enabled = off)",
		Ident(def.Table), strings.Join(items, ", "), fillfactor)
	return strings.Join(append([]string{create}, indexes...), "; "), nil
}

func tooLong(name string) error {
	return fmt.Errorf("the name %s is too long for PostgreSQL; keep it within %d bytes", name, maxName)
}

func columnDef(table *ast.CreateTable, c ast.ColumnDef) string {
	name := Ident(c.Name)
	sql := name + " " + typeName(c.Type)
	if c.NotNull {
		sql += " NOT NULL"
	}
	if c.Default != nil {
		sql += " DEFAULT " + (&writer{table: table}).stored(c, *c.Default)
	}
	if c.Type.Kind.IsString() {
		return sql + fmt.Sprintf(" CONSTRAINT %s CHECK (char_length(%s) <= %d)", Ident(lengthCheck+c.Name), name, c.Type.Length)
	}
	if limits := bounds(c.Type); limits != "" {
		return sql + fmt.Sprintf(" CONSTRAINT %s CHECK (%s BETWEEN %s)", Ident(rangeCheck+c.Name), name, limits)
	}
	return sql
}

func typeName(t ast.Type) string {
	bits := t.Kind.Info().Bits
	if t.Unsigned {
		bits++ // PostgreSQL's integers all have a sign
	}
	switch family := t.Kind.Family(); {
	case family == ast.Strings:
		// Like MySQL's strings, bpchar with no length keeps trailing spaces and compares without them.
		return "bpchar"
	case family == ast.Decimals:
		return fmt.Sprintf("numeric(%d,%d)", t.Length, t.Scale)
	case family == ast.Times:
		return "timestamp(0)"
	case bits <= 16:
		return "smallint"
	case bits <= 32:
		return "integer"
	case bits <= 64:
		return "bigint"
	}
	return "numeric(20,0)"
}

// bounds returns the range of an integer type that PostgreSQL lacks, or "".
func bounds(t ast.Type) string {
	switch bits := t.Kind.Info().Bits; {
	case t.Unsigned:
		return fmt.Sprintf("0 AND %d", uint64(1)<<bits-1)
	case bits%16 != 0:
		return fmt.Sprintf("%d AND %d", -1<<(bits-1), 1<<(bits-1)-1)
	}
	return ""
}

// Change returns the concurrent form of a job. Valid and invalid name the table's indexes.
func Change(table *ast.CreateTable, s ast.Statement, valid, invalid []string) (string, error) {
	switch s := s.(type) {
	case *ast.Reindex:
		if !slices.Contains(valid, s.Index) && !slices.Contains(invalid, s.Index) {
			return "", NoSuchIndex(s.Table, s.Index)
		}
		return "REINDEX INDEX CONCURRENTLY " + indexIdent(s.Table, s.Index), nil
	case *ast.AlterTable:
		switch c := s.Changes[0].(type) {
		case ast.AddIndex:
			sql, _, err := createIndex(table, c.Index, valid, "CONCURRENTLY ")
			return sql, err
		case ast.DropIndex:
			return "DROP INDEX CONCURRENTLY " + indexIdent(s.Table, c.Name), nil
		}
	}
	return "", fmt.Errorf("%s is no concurrent change of an index", s)
}

func createIndex(table *ast.CreateTable, x ast.IndexDef, taken []string, how string) (sql, name string, err error) {
	name = x.Name
	if name == "" {
		name = freeName(x, taken)
	}
	if len(table.Table)+1+len(name) > maxName {
		return "", "", tooLong(table.Table + "." + name)
	}
	w := &writer{table: table}
	parts := make([]string, len(x.Parts))
	for i, part := range x.Parts {
		parts[i] = Ident(part.Column)
		if part.Expr != nil {
			parts[i] = "(" + w.expr(part.Expr) + ")"
		} else if slices.Contains(parts[:i], parts[i]) && !slices.Contains(taken, name) {
			return "", "", refuse(trace.DuplicateColumn, "the index names column %s twice", part.Column)
		}
	}
	index, on, list := indexIdent(table.Table, name), Ident(table.Table), strings.Join(parts, ", ")
	switch x.Kind {
	case ast.PrimaryKey:
		sql = fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT %s PRIMARY KEY (%s)", on, index, list)
	case ast.UniqueIndex:
		sql = fmt.Sprintf("CREATE UNIQUE INDEX %s%s ON %s (%s)", how, index, on, list)
	default:
		sql = fmt.Sprintf("CREATE INDEX %s%s ON %s (%s)", how, index, on, list)
	}
	return sql, name, w.err
}

// freeName names an index after its first column, as MySQL does.
func freeName(x ast.IndexDef, taken []string) string {
	base := x.Parts[0].Column
	if base == "" {
		base = "expression_index"
	}
	name := base
	for n := 2; name == ast.PrimaryName || slices.Contains(taken, name); n++ {
		name = base + "_" + strconv.Itoa(n)
	}
	return name
}
