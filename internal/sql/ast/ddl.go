package ast

import (
	"slices"
	"strings"
)

// CreateTable is CREATE TABLE.
type CreateTable struct {
	Table        string
	Columns      []ColumnDef
	Indexes      []IndexDef
	Collation    Collation
	Partitioning *Partitioning
	Checks       []Check // only in an outline
}

// Column returns the column of that name, or nil.
func (s *CreateTable) Column(name string) *ColumnDef {
	for i := range s.Columns {
		if s.Columns[i].Name == name {
			return &s.Columns[i]
		}
	}
	return nil
}

func (s *CreateTable) table() string { return s.Table }

func (s *CreateTable) String() string {
	elements, indexes := each(s.Columns, ColumnDef.text), s.Indexes
	if i := s.inlineKey(); i >= 0 {
		elements[i], indexes = elements[i]+" PRIMARY KEY"+indexes[0].options(), indexes[1:]
	}
	for _, x := range indexes {
		elements = append(elements, x.text("KEY"))
	}
	text := "CREATE TABLE " + Ident(s.Table) + " (" + strings.Join(elements, ", ") + ")" + s.Collation.clause()
	if s.Partitioning != nil {
		text += " " + s.Partitioning.text()
	}
	return text
}

// inlineKey returns the column beside which the first index reads best, as its primary key, or -1.
func (s *CreateTable) inlineKey() int {
	if len(s.Indexes) == 0 {
		return -1
	}
	x := s.Indexes[0]
	if x.Kind != PrimaryKey || len(x.Parts) != 1 || x.Parts[0].Prefix != 0 || x.Global || x.Invisible {
		return -1
	}
	names := ColumnNames(s.Columns)
	if i := slices.Index(names, x.Parts[0].Column); !slices.Contains(names[i+1:], x.Parts[0].Column) {
		return i
	}
	return -1
}

func (s *CreateTable) rewrite(r *Rewriter) Statement {
	c := &CreateTable{r.table(s.Table), each(s.Columns, r.columnDef), each(s.Indexes, r.indexDef), s.Collation, nil, s.Checks}
	if s.Partitioning != nil {
		p := r.partitioning(*s.Partitioning)
		c.Partitioning = &p
	}
	return c
}

// DropTable is DROP TABLE.
type DropTable struct{ Table string }

func (s *DropTable) table() string                 { return s.Table }
func (s *DropTable) String() string                { return "DROP TABLE " + Ident(s.Table) }
func (s *DropTable) rewrite(r *Rewriter) Statement { return &DropTable{r.table(s.Table)} }

// TruncateTable is TRUNCATE TABLE.
type TruncateTable struct{ Table string }

func (s *TruncateTable) table() string                 { return s.Table }
func (s *TruncateTable) String() string                { return "TRUNCATE TABLE " + Ident(s.Table) }
func (s *TruncateTable) rewrite(r *Rewriter) Statement { return &TruncateTable{r.table(s.Table)} }

// RenameTable is RENAME TABLE Table TO To.
type RenameTable struct{ Table, To string }

func (s *RenameTable) table() string  { return s.Table }
func (s *RenameTable) String() string { return "RENAME TABLE " + Ident(s.Table) + " TO " + Ident(s.To) }

func (s *RenameTable) rewrite(r *Rewriter) Statement {
	return &RenameTable{r.table(s.Table), r.table(s.To)}
}

// Reindex is REINDEX INDEX Index ON Table: a rebuild in place, on engines that have one.
type Reindex struct{ Table, Index string }

func (s *Reindex) table() string                 { return s.Table }
func (s *Reindex) String() string                { return "REINDEX INDEX " + Ident(s.Index) + " ON " + Ident(s.Table) }
func (s *Reindex) rewrite(r *Rewriter) Statement { return &Reindex{r.table(s.Table), r.index(s.Index)} }

// AlterTable is ALTER TABLE with one change or several.
type AlterTable struct {
	Table   string
	Changes []Change
	// Standalone spells a lone AddIndex or DropIndex as CREATE INDEX or DROP INDEX.
	Standalone bool
}

func (s *AlterTable) table() string { return s.Table }

func (s *AlterTable) String() string {
	if s.Standalone && len(s.Changes) == 1 {
		switch c := s.Changes[0].(type) {
		case DropIndex:
			return "DROP INDEX " + Ident(c.Name) + " ON " + Ident(s.Table)
		case AddIndex:
			if x := c.Index; x.Kind != PrimaryKey && x.Name != "" {
				return "CREATE " + when(x.Kind == UniqueIndex, "UNIQUE ") + "INDEX " + Ident(x.Name) + " ON " + Ident(s.Table) + " " + x.body()
			}
		}
	}
	return "ALTER TABLE " + Ident(s.Table) + " " + list(s.Changes, Change.text)
}

func (s *AlterTable) rewrite(r *Rewriter) Statement {
	return &AlterTable{r.table(s.Table), each(s.Changes, r.change), s.Standalone}
}
