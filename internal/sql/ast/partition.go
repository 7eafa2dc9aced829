package ast

import "strconv"

// PartitionKind is a way to assign rows to partitions.
type PartitionKind uint8

// The ways to partition.
const (
	ByHash PartitionKind = iota
	ByRange
	ByRangeColumns
	ByList
	ByListColumns
	ByOther // only in an outline, with no column and no partitions
)

// IsRange reports whether k is RANGE or RANGE COLUMNS.
func (k PartitionKind) IsRange() bool { return k == ByRange || k == ByRangeColumns }

// Takes reports whether a table can be partitioned in this way by a column of that type.
func (k PartitionKind) Takes(t TypeKind) bool {
	return t.IsInteger() || (k == ByRangeColumns || k == ByListColumns) && (t.IsString() || t.Family() == Times) && !t.Info().Large
}

// PartitionDef is one range or list partition. With neither LessThan nor In it ends at MAXVALUE.
type PartitionDef struct {
	Name     string
	LessThan *Literal
	In       []Literal
}

func (d PartitionDef) text() string {
	values := "LESS THAN (MAXVALUE)"
	if d.In != nil {
		values = "IN " + tuple(d.In, Literal.String)
	} else if d.LessThan != nil {
		values = "LESS THAN (" + d.LessThan.String() + ")"
	}
	return "PARTITION " + Ident(d.Name) + " VALUES " + values
}

func (r *Rewriter) partition(d PartitionDef) PartitionDef {
	return PartitionDef{d.Name, r.optional(d.LessThan), each(d.In, r.literal)}
}

// Partitioning is a PARTITION BY clause on one column.
type Partitioning struct {
	Kind   PartitionKind
	Column string
	Count  int            // ByHash: the partitions are p0, p1, …
	Defs   []PartitionDef // the other kinds
}

func (p Partitioning) text() string {
	kind := [...]string{"HASH", "RANGE", "RANGE COLUMNS", "LIST", "LIST COLUMNS", "OTHER"}[p.Kind]
	partitions := either(p.Kind == ByHash, "PARTITIONS "+strconv.Itoa(p.Count), tuple(p.Defs, PartitionDef.text))
	return "PARTITION BY " + kind + " (" + Ident(p.Column) + ") " + partitions
}

func (r *Rewriter) partitioning(p Partitioning) Partitioning {
	return Partitioning{p.Kind, r.column(p.Column), p.Count, each(p.Defs, r.partition)}
}

// ChangesPartitions reports whether c is one of the changes in this file, each of which is alone in its ALTER.
func ChangesPartitions(c Change) bool {
	switch c.(type) {
	case AddPartition, CoalescePartition, DropPartition, TruncatePartition, ReorganizePartition, ExchangePartition, Repartition, RemovePartitioning:
		return true
	}
	return false
}

// AddPartition adds Defs, or Count more hash partitions.
type AddPartition struct {
	Defs  []PartitionDef
	Count int
}

func (c AddPartition) text() string {
	return "ADD PARTITION " + either(c.Defs == nil, "PARTITIONS "+strconv.Itoa(c.Count), tuple(c.Defs, PartitionDef.text))
}

func (c AddPartition) rewrite(r *Rewriter) Change {
	return AddPartition{each(c.Defs, r.partition), c.Count}
}

// CoalescePartition takes away Count hash partitions.
type CoalescePartition struct{ Count int }

func (c CoalescePartition) text() string             { return "COALESCE PARTITION " + strconv.Itoa(c.Count) }
func (c CoalescePartition) rewrite(*Rewriter) Change { return c }

// DropPartition is DROP PARTITION.
type DropPartition struct{ Names []string }

func (c DropPartition) text() string             { return "DROP PARTITION " + list(c.Names, Ident) }
func (c DropPartition) rewrite(*Rewriter) Change { return c }

// TruncatePartition is TRUNCATE PARTITION.
type TruncatePartition struct{ Names []string }

func (c TruncatePartition) text() string             { return "TRUNCATE PARTITION " + list(c.Names, Ident) }
func (c TruncatePartition) rewrite(*Rewriter) Change { return c }

// ReorganizePartition is REORGANIZE PARTITION Names INTO (Into).
type ReorganizePartition struct {
	Names []string
	Into  []PartitionDef
}

func (c ReorganizePartition) text() string {
	return "REORGANIZE PARTITION " + list(c.Names, Ident) + " INTO " + tuple(c.Into, PartitionDef.text)
}

func (c ReorganizePartition) rewrite(r *Rewriter) Change {
	return ReorganizePartition{c.Names, each(c.Into, r.partition)}
}

// ExchangePartition is EXCHANGE PARTITION Name WITH TABLE With.
type ExchangePartition struct{ Name, With string }

func (c ExchangePartition) text() string {
	return "EXCHANGE PARTITION " + Ident(c.Name) + " WITH TABLE " + Ident(c.With)
}

func (c ExchangePartition) rewrite(r *Rewriter) Change {
	return ExchangePartition{c.Name, r.table(c.With)}
}

// IndexScope says whether an index is global after a Repartition.
type IndexScope struct {
	Name   string
	Global bool
}

func (x IndexScope) text() string { return Ident(x.Name) + either(x.Global, " GLOBAL", " LOCAL") }

func (r *Rewriter) scope(x IndexScope) IndexScope { return IndexScope{r.index(x.Name), x.Global} }

// Repartition is PARTITION BY … [UPDATE INDEXES (…)].
type Repartition struct {
	Partitioning Partitioning
	Indexes      []IndexScope
}

func (c Repartition) text() string {
	return c.Partitioning.text() + when(len(c.Indexes) > 0, " UPDATE INDEXES "+tuple(c.Indexes, IndexScope.text))
}

func (c Repartition) rewrite(r *Rewriter) Change {
	return Repartition{r.partitioning(c.Partitioning), each(c.Indexes, r.scope)}
}

// RemovePartitioning is REMOVE PARTITIONING.
type RemovePartitioning struct{}

func (c RemovePartitioning) text() string             { return "REMOVE PARTITIONING" }
func (c RemovePartitioning) rewrite(*Rewriter) Change { return c }
