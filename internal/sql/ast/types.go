package ast

import (
	"slices"
	"strconv"
	"time"
)

// TypeKind is a column type without its sizes. Histories store its number, so a new kind goes last.
type TypeKind uint8

// The kinds. OtherType stands for whatever a server has beyond the subset.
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
	Date
)

// descriptors is the one table of the column types.
var descriptors = [...]Descriptor{
	OtherType: {Names: []string{"OTHER"}},
	TinyInt:   {Names: []string{"TINYINT", "BOOL", "BOOLEAN"}, Codes: []int{1}, Family: Integers, Sizes: DisplayWidth, Bits: 8, Simpler: Integer},
	SmallInt:  {Names: []string{"SMALLINT"}, Codes: []int{2}, Family: Integers, Sizes: DisplayWidth, Bits: 16, Simpler: Integer},
	Integer:   {Names: []string{"INT", "INTEGER"}, Codes: []int{3}, Family: Integers, Sizes: DisplayWidth, Bits: 32, Simpler: Integer},
	BigInt:    {Names: []string{"BIGINT"}, Codes: []int{8}, Family: Integers, Sizes: DisplayWidth, Bits: 64, Simpler: Integer},
	Char:      {Names: []string{"CHAR"}, Codes: []int{254}, Family: Strings, Sizes: OptionalLength, MaxLength: 255, Padded: true},
	Varchar:   {Names: []string{"VARCHAR"}, Codes: []int{15, 253}, Family: Strings, Sizes: RequiredLength},
	Decimal: {
		Names: []string{"DECIMAL", "NUMERIC"}, Codes: []int{246}, Family: Decimals, Sizes: DigitsAndScale, MaxLength: 65,
		Use: Use{Chance: 8, Length: 8, Scale: 2, From: []Family{Integers, Decimals}},
	},
	Datetime: {
		Names: []string{"DATETIME"}, Codes: []int{12}, Family: Times, Sizes: NoFraction, Layout: time.DateTime, NotFrom: []TypeKind{Decimal},
		Use: Use{Chance: 8, Step: time.Hour, From: []Family{Times}},
	},
	JSON: {
		Names: []string{"JSON"}, Codes: []int{245}, Family: Documents, Large: true,
		Use: Use{Chance: 2, Edges: []Literal{Str("[]")}},
	},
	Date: {
		Names: []string{"DATE"}, Codes: []int{10, 14}, Family: Times, Layout: time.DateOnly, NotFrom: []TypeKind{Decimal}, Simpler: Datetime,
		Use: Use{Chance: 8, Step: 24 * time.Hour, From: []Family{Times}, Edges: []Literal{Str("1000-01-01"), Str("2024-02-29"), Str("9999-12-31")}},
	},
}

// Descriptor is all that sets a type apart within its family. Package eval says what a family's values mean.
type Descriptor struct {
	Names  []string // its spellings, of which the first is printed
	Codes  []int    // its field types in MySQL's protocol
	Family Family
	Sizes  Sizes

	Bits      int    // of an integer
	MaxLength int    // if the size of a row is not the only limit
	Layout    string // of a time, as package time writes one
	Padded    bool   // a string loses its trailing spaces
	Large     bool   // it has no default, and no key or partitioning holds it as it stands
	// NotFrom holds the kinds that TiDB does not change a column from, to this one.
	NotFrom []TypeKind

	Use Use
	// Simpler is a kind that takes the same constants, and that the minimizer tries in its place.
	Simpler TypeKind
}

// Use tells the generator how to use a type that not every target has. Such a type has a feature of its name.
type Use struct {
	Chance        int           // in a hundred, that a scenario may use it
	Length, Scale int           // as it is declared
	From          []Family      // whose columns are changed to it
	Step          time.Duration // between neighbouring times
	Edges         []Literal     // unusual values, written now and then
}

// Family is a group of types whose values compare and convert in one way.
type Family uint8

// The families, the simplest first.
const (
	NoFamily Family = iota
	Integers
	Strings
	Decimals
	Times
	Documents
)

// Sizes is what may stand in brackets after a type's name.
type Sizes uint8

// The forms of sizes.
const (
	NoSizes      Sizes = iota
	DisplayWidth       // which changes no value
	NoFraction         // 0, as the digits of a second's fraction
	OptionalLength
	RequiredLength
	DigitsAndScale
)

// TypeKinds returns the kinds of the subset.
func TypeKinds() (kinds []TypeKind) {
	for k := OtherType + 1; k.Valid(); k++ {
		kinds = append(kinds, k)
	}
	return kinds
}

// KindNamed returns the kind with that upper-case spelling, or OtherType.
func KindNamed(name string) TypeKind {
	return TypeKind(max(slices.IndexFunc(descriptors[:], func(d Descriptor) bool { return slices.Contains(d.Names, name) }), 0))
}

// KindOfCode returns the kind with that field type, or OtherType.
func KindOfCode(code int) TypeKind {
	return TypeKind(max(slices.IndexFunc(descriptors[:], func(d Descriptor) bool { return slices.Contains(d.Codes, code) }), 0))
}

// Valid reports whether this release has k.
func (k TypeKind) Valid() bool { return int(k) < len(descriptors) }

// AddedLater reports whether some release took k for raw SQL, as its scenarios and histories still do.
func (k TypeKind) AddedLater() bool { return k > JSON }

// Info returns k's descriptor, which must not be changed.
func (k TypeKind) Info() *Descriptor { return &descriptors[k] }

// Family returns k's family.
func (k TypeKind) Family() Family { return descriptors[k].Family }

// IsInteger reports whether k is one of the integer types.
func (k TypeKind) IsInteger() bool { return k.Family() == Integers }

// IsNumber reports whether k is an integer or a decimal type.
func (k TypeKind) IsNumber() bool { return k.IsInteger() || k.Family() == Decimals }

// IsString reports whether k is one of the types that have a collation.
func (k TypeKind) IsString() bool { return k.Family() == Strings }

// Collation is a collation of utf8mb4.
type Collation uint8

// The collations. A column with DefaultCollation takes its table's, and a table takes Bin.
const (
	DefaultCollation Collation = iota
	Bin
	GeneralCI
	OtherCollation // of a table in an outline, whose strings are then of OtherType
)

func (c Collation) String() string {
	return [...]string{"", "utf8mb4_bin", "utf8mb4_general_ci", "other"}[c]
}

func (c Collation) clause() string { return clause(" COLLATE ", c.String()) }

// Type is a column's type. Fields that do not apply to the kind are zero.
type Type struct {
	Kind      TypeKind  `json:"kind"`
	Unsigned  bool      `json:"unsigned,omitempty"`  // integers
	Length    int       `json:"length,omitempty"`    // characters of a string, digits of a DECIMAL
	Scale     int       `json:"scale,omitempty"`     // DECIMAL
	Collation Collation `json:"collation,omitempty"` // strings
}

// Under returns t with its collation resolved, in a table that has the given one.
func (t Type) Under(table Collation) Type {
	if t.Kind.IsString() && t.Collation == DefaultCollation {
		t.Collation = max(table, Bin)
	}
	if t.Collation == OtherCollation {
		return Type{}
	}
	return t
}

func (t Type) String() string {
	text := t.Kind.Info().Names[0]
	switch sizes := t.Kind.Info().Sizes; {
	case t.Unsigned:
		text += " UNSIGNED"
	case sizes == DigitsAndScale:
		text += "(" + strconv.Itoa(t.Length) + "," + strconv.Itoa(t.Scale) + ")"
	case sizes == OptionalLength || sizes == RequiredLength:
		text += "(" + strconv.Itoa(t.Length) + ")"
	}
	return text + t.Collation.clause()
}
