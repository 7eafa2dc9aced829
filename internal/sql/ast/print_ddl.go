package ast

import "strconv"

func (s *CreateTable) String() string   { return text(s) }
func (s *DropTable) String() string     { return text(s) }
func (s *TruncateTable) String() string { return text(s) }
func (s *RenameTable) String() string   { return text(s) }
func (s *AlterTable) String() string    { return text(s) }
func (s *Reindex) String() string       { return text(s) }

func (s *DropTable) write(p *printer)     { p.put("DROP TABLE ", Ident(s.Table)) }
func (s *TruncateTable) write(p *printer) { p.put("TRUNCATE TABLE ", Ident(s.Table)) }
func (s *RenameTable) write(p *printer)   { p.put("RENAME TABLE ", Ident(s.Table), " TO ", Ident(s.To)) }
func (s *Reindex) write(p *printer)       { p.put("REINDEX INDEX ", Ident(s.Index), " ON ", Ident(s.Table)) }

func (s *CreateTable) write(p *printer) {
	inline := s.inlineKey()
	p.put("CREATE TABLE ", Ident(s.Table), " (")
	for i, c := range s.Columns {
		p.putIf(i > 0, ", ")
		c.write(p)
		if inline && c.Name == s.Indexes[0].Parts[0].Column {
			p.put(" PRIMARY KEY")
			s.Indexes[0].writeOptions(p)
		}
	}
	for i, x := range s.Indexes {
		if i > 0 || !inline {
			p.put(", ")
			x.write(p, "KEY")
		}
	}
	p.put(")")
	if s.Collation != DefaultCollation {
		p.put(" COLLATE ", s.Collation.String())
	}
	if s.Partitioning != nil {
		p.put(" ")
		s.Partitioning.write(p)
	}
}

// inlineKey reports whether the first index is a primary key that reads best beside its column.
func (s *CreateTable) inlineKey() bool {
	if len(s.Indexes) == 0 {
		return false
	}
	x := s.Indexes[0]
	if x.Kind != PrimaryKey || len(x.Parts) != 1 || x.Parts[0].Prefix != 0 || x.Global || x.Invisible {
		return false
	}
	matches := 0
	for _, c := range s.Columns {
		if c.Name == x.Parts[0].Column {
			matches++
		}
	}
	return matches == 1
}

func (s *AlterTable) write(p *printer) {
	if s.Standalone && len(s.Changes) == 1 {
		switch c := s.Changes[0].(type) {
		case DropIndex:
			p.put("DROP INDEX ", Ident(c.Name), " ON ", Ident(s.Table))
			return
		case AddIndex:
			if c.Index.Kind != PrimaryKey && c.Index.Name != "" {
				p.put("CREATE ")
				p.putIf(c.Index.Kind == UniqueIndex, "UNIQUE ")
				p.put("INDEX ", Ident(c.Index.Name), " ON ", Ident(s.Table), " ")
				writeTuple(p, c.Index.Parts)
				c.Index.writeOptions(p)
				return
			}
		}
	}
	p.put("ALTER TABLE ", Ident(s.Table), " ")
	writeList(p, s.Changes)
}

func (c ColumnDef) write(p *printer) {
	p.put(Ident(c.Name), " ", c.Type.String())
	if c.Generated != nil {
		p.put(" AS ")
		writeTuple(p, []Expr{c.Generated})
		p.putIf(c.Stored, " STORED")
	}
	p.putIf(c.NotNull, " NOT NULL")
	if c.Default != nil {
		p.put(" DEFAULT ", c.Default.String())
	}
}

func (x IndexDef) write(p *printer, noun string) {
	if x.Kind == PrimaryKey {
		p.put("PRIMARY KEY ")
	} else {
		p.putIf(x.Kind == UniqueIndex, "UNIQUE ")
		p.put(noun, " ")
		if x.Name != "" {
			p.put(Ident(x.Name), " ")
		}
	}
	writeTuple(p, x.Parts)
	x.writeOptions(p)
}

func (x IndexDef) writeOptions(p *printer) {
	p.put([...]string{"", " CLUSTERED", " NONCLUSTERED"}[x.Clustering])
	p.putIf(x.Global, " GLOBAL")
	p.putIf(x.Invisible, " INVISIBLE")
}

func (x IndexPart) write(p *printer) {
	switch {
	case x.Expr != nil:
		writeTuple(p, []Expr{x.Expr})
	case x.Prefix > 0:
		p.put(Ident(x.Column), "(", strconv.Itoa(x.Prefix), ")")
	default:
		p.put(Ident(x.Column))
	}
}

func (x Partitioning) write(p *printer) {
	kind := [...]string{"HASH", "RANGE", "RANGE COLUMNS", "LIST", "LIST COLUMNS"}[x.Kind]
	p.put("PARTITION BY ", kind, " (", Ident(x.Column), ") ")
	if x.Kind == ByHash {
		p.put("PARTITIONS ", strconv.Itoa(x.Count))
		return
	}
	writeTuple(p, x.Defs)
}

func (d PartitionDef) write(p *printer) {
	p.put("PARTITION ", Ident(d.Name), " VALUES ")
	switch {
	case d.In != nil:
		p.put("IN ")
		writeTuple(p, d.In)
	case d.LessThan != nil:
		p.put("LESS THAN (", d.LessThan.String(), ")")
	default:
		p.put("LESS THAN (MAXVALUE)")
	}
}

func (x Position) write(p *printer) {
	p.putIf(x.First, " FIRST")
	if x.After != "" {
		p.put(" AFTER ", Ident(x.After))
	}
}

func (c AddIndex) write(p *printer) {
	p.put("ADD ")
	c.Index.write(p, "INDEX")
}

func (c DropIndex) write(p *printer) {
	if c.Name == PrimaryName {
		p.put("DROP PRIMARY KEY")
		return
	}
	p.put("DROP INDEX ", Ident(c.Name))
}

func (c HideIndex) write(p *printer) {
	p.put("ALTER INDEX ", Ident(c.Name), " ")
	p.putIf(c.Invisible, "IN")
	p.put("VISIBLE")
}

func (c AddColumn) write(p *printer) {
	p.put("ADD COLUMN ")
	c.Column.write(p)
	c.Position.write(p)
}

func (c ModifyColumn) write(p *printer) {
	if c.Name == c.Column.Name {
		p.put("MODIFY COLUMN ")
	} else {
		p.put("CHANGE COLUMN ", Ident(c.Name), " ")
	}
	c.Column.write(p)
	c.Position.write(p)
}

func (c AddPartition) write(p *printer) {
	p.put("ADD PARTITION ")
	if c.Defs == nil {
		p.put("PARTITIONS ", strconv.Itoa(c.Count))
		return
	}
	writeTuple(p, c.Defs)
}

func (c DropPartition) write(p *printer) {
	p.put("DROP PARTITION ")
	p.names(c.Names)
}

func (c TruncatePartition) write(p *printer) {
	p.put("TRUNCATE PARTITION ")
	p.names(c.Names)
}

func (c ReorganizePartition) write(p *printer) {
	p.put("REORGANIZE PARTITION ")
	p.names(c.Names)
	p.put(" INTO ")
	writeTuple(p, c.Into)
}

func (c ExchangePartition) write(p *printer) {
	p.put("EXCHANGE PARTITION ", Ident(c.Name), " WITH TABLE ", Ident(c.With))
}

func (c Repartition) write(p *printer) {
	c.Partitioning.write(p)
	if len(c.Indexes) > 0 {
		p.put(" UPDATE INDEXES ")
		writeTuple(p, c.Indexes)
	}
}

func (x IndexScope) write(p *printer) {
	p.put(Ident(x.Name))
	p.putIf(x.Global, " GLOBAL")
	p.putIf(!x.Global, " LOCAL")
}

func (c RenameIndex) write(p *printer)       { p.put("RENAME INDEX ", Ident(c.Name), " TO ", Ident(c.To)) }
func (c DropColumn) write(p *printer)        { p.put("DROP COLUMN ", Ident(c.Name)) }
func (c RenameColumn) write(p *printer)      { p.put("RENAME COLUMN ", Ident(c.Name), " TO ", Ident(c.To)) }
func (c CoalescePartition) write(p *printer) { p.put("COALESCE PARTITION ", strconv.Itoa(c.Count)) }
func (RemovePartitioning) write(p *printer)  { p.put("REMOVE PARTITIONING") }

func (c Convert) write(p *printer) {
	p.put("CONVERT TO CHARACTER SET utf8mb4 COLLATE ", c.Collation.String())
}
