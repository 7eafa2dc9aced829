package ast

// Change is one clause of an ALTER TABLE. All are used by value. Those in this
// file, to indexes and columns, may share one ALTER.
type Change interface {
	text() string
	rewrite(r *Rewriter) Change
}

// AddIndex adds an index or a primary key.
type AddIndex struct{ Index IndexDef }

func (c AddIndex) text() string               { return "ADD " + c.Index.text("INDEX") }
func (c AddIndex) rewrite(r *Rewriter) Change { return AddIndex{r.indexDef(c.Index)} }

// DropIndex drops an index, or the primary key if Name is PrimaryName.
type DropIndex struct{ Name string }

func (c DropIndex) text() string {
	return either(c.Name == PrimaryName, "DROP PRIMARY KEY", "DROP INDEX "+Ident(c.Name))
}

func (c DropIndex) rewrite(r *Rewriter) Change { return DropIndex{r.index(c.Name)} }

// RenameIndex is RENAME INDEX.
type RenameIndex struct{ Name, To string }

func (c RenameIndex) text() string               { return "RENAME INDEX " + Ident(c.Name) + " TO " + Ident(c.To) }
func (c RenameIndex) rewrite(r *Rewriter) Change { return RenameIndex{r.index(c.Name), r.index(c.To)} }

// HideIndex is ALTER INDEX … INVISIBLE or VISIBLE.
type HideIndex struct {
	Name      string
	Invisible bool
}

func (c HideIndex) text() string {
	return "ALTER INDEX " + Ident(c.Name) + either(c.Invisible, " INVISIBLE", " VISIBLE")
}

func (c HideIndex) rewrite(r *Rewriter) Change { return HideIndex{r.index(c.Name), c.Invisible} }

// Position places a column. The zero value leaves it where it is, or puts a new one last.
type Position struct {
	First bool
	After string
}

func (p Position) text() string {
	return when(p.First, " FIRST") + when(p.After != "", " AFTER "+Ident(p.After))
}

func (r *Rewriter) position(p Position) Position { return Position{p.First, r.column(p.After)} }

// AddColumn is ADD COLUMN.
type AddColumn struct {
	Column   ColumnDef
	Position Position
}

func (c AddColumn) text() string { return "ADD COLUMN " + c.Column.text() + c.Position.text() }

func (c AddColumn) rewrite(r *Rewriter) Change {
	return AddColumn{r.columnDef(c.Column), r.position(c.Position)}
}

// DropColumn is DROP COLUMN.
type DropColumn struct{ Name string }

func (c DropColumn) text() string               { return "DROP COLUMN " + Ident(c.Name) }
func (c DropColumn) rewrite(r *Rewriter) Change { return DropColumn{r.column(c.Name)} }

// RenameColumn is RENAME COLUMN.
type RenameColumn struct{ Name, To string }

func (c RenameColumn) text() string { return "RENAME COLUMN " + Ident(c.Name) + " TO " + Ident(c.To) }

func (c RenameColumn) rewrite(r *Rewriter) Change {
	return RenameColumn{r.column(c.Name), r.column(c.To)}
}

// ModifyColumn is MODIFY COLUMN, or CHANGE COLUMN if Column.Name differs from Name.
type ModifyColumn struct {
	Name     string
	Column   ColumnDef
	Position Position
}

func (c ModifyColumn) text() string {
	verb := either(c.Name == c.Column.Name, "MODIFY COLUMN ", "CHANGE COLUMN "+Ident(c.Name)+" ")
	return verb + c.Column.text() + c.Position.text()
}

func (c ModifyColumn) rewrite(r *Rewriter) Change {
	return ModifyColumn{r.column(c.Name), r.columnDef(c.Column), r.position(c.Position)}
}

// Convert is CONVERT TO CHARACTER SET utf8mb4 COLLATE Collation.
type Convert struct{ Collation Collation }

func (c Convert) text() string             { return "CONVERT TO CHARACTER SET utf8mb4" + c.Collation.clause() }
func (c Convert) rewrite(*Rewriter) Change { return c }
