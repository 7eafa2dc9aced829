package ast

// Change is one clause of an ALTER TABLE. All are used by value.
type Change interface {
	write(p *printer)
	change()
}

// Position places a column. The zero value leaves it where it is, or puts a new one last.
type Position struct {
	First bool
	After string
}

// The changes to indexes and columns, which may share one ALTER.
type (
	// AddIndex adds an index or a primary key.
	AddIndex struct{ Index IndexDef }
	// DropIndex drops an index, or the primary key if Name is PrimaryName.
	DropIndex struct{ Name string }
	// RenameIndex is RENAME INDEX.
	RenameIndex struct{ Name, To string }
	// HideIndex is ALTER INDEX … INVISIBLE or VISIBLE.
	HideIndex struct {
		Name      string
		Invisible bool
	}
	// AddColumn is ADD COLUMN.
	AddColumn struct {
		Column   ColumnDef
		Position Position
	}
	// DropColumn is DROP COLUMN.
	DropColumn struct{ Name string }
	// RenameColumn is RENAME COLUMN.
	RenameColumn struct{ Name, To string }
	// ModifyColumn is MODIFY COLUMN, or CHANGE COLUMN if Column.Name differs from Name.
	ModifyColumn struct {
		Name     string
		Column   ColumnDef
		Position Position
	}
	// Convert is CONVERT TO CHARACTER SET utf8mb4 COLLATE Collation.
	Convert struct{ Collation Collation }
)

// IndexScope says whether an index is global after a Repartition.
type IndexScope struct {
	Name   string
	Global bool
}

// The changes to partitions, each alone in its ALTER.
type (
	// AddPartition adds Defs, or Count more hash partitions.
	AddPartition struct {
		Defs  []PartitionDef
		Count int
	}
	// CoalescePartition takes away Count hash partitions.
	CoalescePartition struct{ Count int }
	// DropPartition is DROP PARTITION.
	DropPartition struct{ Names []string }
	// TruncatePartition is TRUNCATE PARTITION.
	TruncatePartition struct{ Names []string }
	// ReorganizePartition is REORGANIZE PARTITION Names INTO (Into).
	ReorganizePartition struct {
		Names []string
		Into  []PartitionDef
	}
	// ExchangePartition is EXCHANGE PARTITION Name WITH TABLE With.
	ExchangePartition struct{ Name, With string }
	// Repartition is PARTITION BY … [UPDATE INDEXES (…)].
	Repartition struct {
		Partitioning Partitioning
		Indexes      []IndexScope
	}
	// RemovePartitioning is REMOVE PARTITIONING.
	RemovePartitioning struct{}
)

func (AddIndex) change()            {}
func (DropIndex) change()           {}
func (RenameIndex) change()         {}
func (HideIndex) change()           {}
func (AddColumn) change()           {}
func (DropColumn) change()          {}
func (RenameColumn) change()        {}
func (ModifyColumn) change()        {}
func (Convert) change()             {}
func (AddPartition) change()        {}
func (CoalescePartition) change()   {}
func (DropPartition) change()       {}
func (TruncatePartition) change()   {}
func (ReorganizePartition) change() {}
func (ExchangePartition) change()   {}
func (Repartition) change()         {}
func (RemovePartitioning) change()  {}
