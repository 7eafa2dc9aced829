package ast

// TypeKind is the family of a column's type.
type TypeKind uint8

// The type families. OtherType stands for whatever a server has beyond the subset.
const (
	OtherType TypeKind = iota
	TinyInt
	SmallInt
	Integer
	BigInt
	Char
	Varchar
	Decimal
	Datetime
	JSON
)

// IsInteger reports whether k is one of the integer types.
func (k TypeKind) IsInteger() bool { return k >= TinyInt && k <= BigInt }

// IsString reports whether k is CHAR or VARCHAR.
func (k TypeKind) IsString() bool { return k == Char || k == Varchar }

// Collation is a collation of utf8mb4.
type Collation uint8

// The collations. A column with DefaultCollation takes its table's, and a table takes Bin.
const (
	DefaultCollation Collation = iota
	Bin
	GeneralCI
)

func (c Collation) String() string {
	return [...]string{"", "utf8mb4_bin", "utf8mb4_general_ci"}[c]
}

// Type is a column's type. Fields that do not apply to the kind are zero.
type Type struct {
	Kind      TypeKind  `json:"kind"`
	Unsigned  bool      `json:"unsigned,omitempty"`  // integers
	Length    int       `json:"length,omitempty"`    // characters of a string, digits of a DECIMAL
	Scale     int       `json:"scale,omitempty"`     // DECIMAL
	Collation Collation `json:"collation,omitempty"` // strings
}

// ColumnDef defines a column. An inline PRIMARY KEY or UNIQUE becomes an IndexDef.
type ColumnDef struct {
	Name      string
	Type      Type
	NotNull   bool
	Default   *Literal
	Generated Expr // nil for an ordinary column
	Stored    bool // of a generated column
}

// IndexKind tells what an index enforces.
type IndexKind uint8

// The kinds of index.
const (
	PlainIndex IndexKind = iota
	UniqueIndex
	PrimaryKey
)

// PrimaryName is the name of every primary key.
const PrimaryName = "primary"

// Clustering tells whether a primary key is the rows' handle.
type Clustering uint8

// The ways to declare a primary key.
const (
	DefaultClustering Clustering = iota
	Clustered
	NonClustered
)

// IndexPart is a column, a prefix of one, or an expression.
type IndexPart struct {
	Column string // empty for an expression
	Prefix int
	Expr   Expr
}

// IndexDef defines an index.
type IndexDef struct {
	Name       string // PrimaryName for a primary key; empty if the server is to choose
	Kind       IndexKind
	Parts      []IndexPart
	Clustering Clustering
	Global     bool
	Invisible  bool
}

// PartitionKind is a way to assign rows to partitions.
type PartitionKind uint8

// The ways to partition.
const (
	ByHash PartitionKind = iota
	ByRange
	ByRangeColumns
	ByList
	ByListColumns
)

// IsRange reports whether k is RANGE or RANGE COLUMNS.
func (k PartitionKind) IsRange() bool { return k == ByRange || k == ByRangeColumns }

// PartitionDef is one range or list partition. With neither LessThan nor In it ends at MAXVALUE.
type PartitionDef struct {
	Name     string
	LessThan *Literal
	In       []Literal
}

// Partitioning is a PARTITION BY clause on one column.
type Partitioning struct {
	Kind   PartitionKind
	Column string
	Count  int            // ByHash: the partitions are p0, p1, …
	Defs   []PartitionDef // the other kinds
}
