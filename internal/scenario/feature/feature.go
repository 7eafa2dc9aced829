// Package feature names what a scenario may use. The same names say what a
// target can do, what the generator switches on, and what is left of a finding after
// minimizing.
package feature

import "github.com/ddlfuzz/ddlfuzz/internal/text/enum"

// Feature is one thing that a scenario may use. Files store its name, never its number.
type Feature uint8

// The features.
const (
	// What a scenario does to jobs and nodes.

	Cancel Feature = iota
	Kill
	Pause
	FlipOwner
	Hold
	Lag
	SeveralNodes
	BeforeImport
	RawSQL
	Settings

	// Schema changes, submitted as jobs.

	CreateTable
	DropTable
	TruncateTable
	RenameTable
	AddIndex
	AddUniqueIndex
	DropIndex
	RenameIndex
	HideIndex
	AddPrimaryKey
	DropPrimaryKey
	Reindex
	AddColumn
	DropColumn
	RenameColumn
	ModifyColumn
	ConvertCollation
	MultiChange
	AddPartition
	CoalescePartition
	DropPartition
	TruncatePartition
	ReorganizePartition
	ExchangePartition
	Repartition
	RemovePartitioning

	// Shapes of tables and indexes.

	Partitions
	UniqueKey
	GlobalIndex
	PrefixIndex
	CompositeIndex
	ExpressionIndex
	MultiValuedIndex
	GeneratedColumn
	Collation
	Decimal
	Datetime
	JSON
	Date

	// What clients do.

	Insert
	Replace
	InsertIgnore
	Upsert
	Update
	Delete
	Select
	IndexRead
	ForUpdate
	Prepared
	BinaryPrepared
	Transaction
	Optimistic
	ReadCommitted
	Vacuum
	TwoPhase

	count
)

var names = [count]string{
	Cancel:              "cancel",
	Kill:                "kill",
	Pause:               "pause",
	FlipOwner:           "flip-owner",
	Hold:                "hold",
	Lag:                 "lag",
	SeveralNodes:        "nodes",
	BeforeImport:        "before-import",
	RawSQL:              "raw-sql",
	Settings:            "settings",
	CreateTable:         "create-table",
	DropTable:           "drop-table",
	TruncateTable:       "truncate-table",
	RenameTable:         "rename-table",
	AddIndex:            "add-index",
	AddUniqueIndex:      "add-unique-index",
	DropIndex:           "drop-index",
	RenameIndex:         "rename-index",
	HideIndex:           "hide-index",
	AddPrimaryKey:       "add-primary-key",
	DropPrimaryKey:      "drop-primary-key",
	Reindex:             "reindex",
	AddColumn:           "add-column",
	DropColumn:          "drop-column",
	RenameColumn:        "rename-column",
	ModifyColumn:        "modify-column",
	ConvertCollation:    "convert-collation",
	MultiChange:         "multi-change",
	AddPartition:        "add-partition",
	CoalescePartition:   "coalesce-partition",
	DropPartition:       "drop-partition",
	TruncatePartition:   "truncate-partition",
	ReorganizePartition: "reorganize-partition",
	ExchangePartition:   "exchange-partition",
	Repartition:         "repartition",
	RemovePartitioning:  "remove-partitioning",
	Partitions:          "partitions",
	UniqueKey:           "unique-key",
	GlobalIndex:         "global-index",
	PrefixIndex:         "prefix-index",
	CompositeIndex:      "composite-index",
	ExpressionIndex:     "expression-index",
	MultiValuedIndex:    "multi-valued-index",
	GeneratedColumn:     "generated-column",
	Collation:           "collation",
	Decimal:             "decimal",
	Datetime:            "datetime",
	JSON:                "json",
	Date:                "date",
	Insert:              "insert",
	Replace:             "replace",
	InsertIgnore:        "insert-ignore",
	Upsert:              "upsert",
	Update:              "update",
	Delete:              "delete",
	Select:              "select",
	IndexRead:           "index-read",
	ForUpdate:           "for-update",
	Prepared:            "prepared",
	BinaryPrepared:      "binary-prepared",
	Transaction:         "transaction",
	Optimistic:          "optimistic",
	ReadCommitted:       "read-committed",
	Vacuum:              "vacuum",
	TwoPhase:            "two-phase",
}

func (f Feature) String() string { return names[f] }

// IsChange reports whether f is a kind of schema change.
func (f Feature) IsChange() bool { return f >= CreateTable && f <= RemovePartitioning }

// MarshalText returns the feature's name.
func (f Feature) MarshalText() ([]byte, error) { return []byte(names[f]), nil }

// UnmarshalText reads a feature's name.
func (f *Feature) UnmarshalText(text []byte) error {
	return enum.Unmarshal(f, "feature", names[:], text)
}
