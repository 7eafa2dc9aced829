// Package feature names what a scenario may use. The same names say what a
// target can do, what the generator switches on, and what is left of a finding after
// minimizing.
package feature

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/text/enum"
)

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
	Crash
	Freeze
	SeveralNodes
	BeforeImport
	RawSQL
	UnconfinedSQL // raw SQL that may reach beyond its own session and database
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
	AddConstraint
	DropConstraint
	AlterDefault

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

	// Column types outside the subset.

	Time
	Timestamp
	Float
	Double
	Bit
	Binary
	Text
	Blob
	Enum
	SetType

	// More shapes of tables and indexes.

	AutoIncrement
	AutoRandom
	ShardRowID
	ExpressionDefault
	OnUpdate
	OtherCollation
	Check
	ForeignKey
	ForeignKeyAction
	PartialIndex
	NonUniqueGlobalIndex
	KeyPartitions
	ExpressionPartitions
	MultiColumnPartitions

	// Forms of jobs.

	AddPartialIndex
	WithoutValidation
	RenameTables
	DropTables
	JobVariables

	// More of what clients do.

	Analyze
	InsertSelect
	UpdateIgnore
	MultiTableWrite
	Savepoint
	Limit
	LazyUniqueness
	NonStrict
	TimeZone

	// Kinds of value.

	BoundValue
	RoundingValue
	TrailingSpace
	NonASCII
	ZeroDate

	count
)

var names = [count]string{
	Cancel:              "cancel",
	Kill:                "kill",
	Pause:               "pause",
	FlipOwner:           "flip-owner",
	Hold:                "hold",
	Lag:                 "lag",
	Crash:               "crash",
	Freeze:              "freeze",
	SeveralNodes:        "nodes",
	BeforeImport:        "before-import",
	RawSQL:              "raw-sql",
	UnconfinedSQL:       "unconfined-sql",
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

	AddConstraint:         "add-constraint",
	DropConstraint:        "drop-constraint",
	AlterDefault:          "alter-default",
	Time:                  "time",
	Timestamp:             "timestamp",
	Float:                 "float",
	Double:                "double",
	Bit:                   "bit",
	Binary:                "binary",
	Text:                  "text",
	Blob:                  "blob",
	Enum:                  "enum",
	SetType:               "set",
	AutoIncrement:         "auto-increment",
	AutoRandom:            "auto-random",
	ShardRowID:            "shard-row-id",
	ExpressionDefault:     "expression-default",
	OnUpdate:              "on-update",
	OtherCollation:        "other-collation",
	Check:                 "check-constraint",
	ForeignKey:            "foreign-key",
	ForeignKeyAction:      "foreign-key-action",
	PartialIndex:          "partial-index",
	NonUniqueGlobalIndex:  "non-unique-global-index",
	KeyPartitions:         "key-partitions",
	ExpressionPartitions:  "expression-partitions",
	MultiColumnPartitions: "multi-column-partitions",
	AddPartialIndex:       "add-partial-index",
	WithoutValidation:     "without-validation",
	RenameTables:          "rename-tables",
	DropTables:            "drop-tables",
	JobVariables:          "job-variables",
	Analyze:               "analyze",
	InsertSelect:          "insert-select",
	UpdateIgnore:          "update-ignore",
	MultiTableWrite:       "multi-table-write",
	Savepoint:             "savepoint",
	Limit:                 "limit",
	LazyUniqueness:        "lazy-uniqueness",
	NonStrict:             "non-strict",
	TimeZone:              "time-zone",
	BoundValue:            "bound-value",
	RoundingValue:         "rounding-value",
	TrailingSpace:         "trailing-space",
	NonASCII:              "non-ascii",
	ZeroDate:              "zero-date",
}

func (f Feature) String() string { return names[f] }

// IsChange reports whether f is a kind of schema change.
func (f Feature) IsChange() bool { return f >= CreateTable && f <= AlterDefault }

// Wide returns the features that only describe a scenario. No target is asked for one
// of them: a statement outside the subset takes RawSQL, and the server has the last word.
func Wide() Set { return span(AddConstraint, AlterDefault).Union(span(Time, count-1)) }

// Values returns the kinds of value.
func Values() Set { return span(BoundValue, ZeroDate) }

// Names returns the name of every feature.
func Names() []string { return slices.Clone(names[:]) }

// MarshalText returns the feature's name.
func (f Feature) MarshalText() ([]byte, error) { return []byte(names[f]), nil }

// UnmarshalText reads a feature's name.
func (f *Feature) UnmarshalText(text []byte) error {
	return enum.Unmarshal(f, "feature", names[:], text)
}
