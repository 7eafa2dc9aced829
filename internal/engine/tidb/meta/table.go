// Package meta reads TiDB's own descriptions of tables and jobs, which are JSON,
// and says what they mean in a scenario's terms.
package meta

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// SchemaState is the state of a table, column, index or partition.
type SchemaState uint8

// The schema states, by TiDB's numbers.
const (
	Absent SchemaState = iota
	DeleteOnly
	WriteOnly
	WriteReorg
	DeleteReorg
	Public
	ReplicaOnly
)

// BackfillState is how far an index built through a temporary index has come.
type BackfillState uint8

const (
	readyToMerge BackfillState = 2
	merging      BackfillState = 3
)

// Name is an identifier.
type Name struct {
	Lower string `json:"L"`
}

// Table is the part of TiDB's TableInfo that matters here.
type Table struct {
	ID           int64         `json:"id"`
	Name         Name          `json:"name"`
	State        SchemaState   `json:"state"`
	Comment      string        `json:"comment"`
	Columns      []Column      `json:"cols"`
	Indexes      []Index       `json:"index_info"`
	IntHandle    bool          `json:"pk_is_handle"`
	CommonHandle bool          `json:"is_common_handle"`
	Partitioning *Partitioning `json:"partition"`
	Checks       []Check       `json:"constraint_info"`
	ForeignKeys  []ForeignKey  `json:"fk_info"`
	AutoRandom   int           `json:"auto_random_bits"`
	View         *struct{}     `json:"view"`
	Sequence     *struct{}     `json:"sequence"`
}

// Column is a column, or the hidden one behind an index's expression.
type Column struct {
	ID        int64       `json:"id"`
	Name      Name        `json:"name"`
	State     SchemaState `json:"state"`
	Hidden    bool        `json:"hidden"`
	Generated string      `json:"generated_expr_string"`
	Stored    bool        `json:"generated_stored"`
	Default   Default     `json:"default"`
	Field     Field       `json:"type"`
}

// Default is a column's default value, which TiDB writes as a string, a number or null.
type Default struct {
	Given bool
	Text  string
}

// UnmarshalJSON reads any of the three.
func (d *Default) UnmarshalJSON(data []byte) error {
	if *d = (Default{}); string(data) == "null" {
		return nil
	}
	if *d = (Default{true, string(data)}); data[0] == '"' {
		return json.Unmarshal(data, &d.Text)
	}
	return nil
}

// Field is a column's type, in the MySQL protocol's numbers.
type Field struct {
	Code      uint8    `json:"Tp"`
	Flags     uint64   `json:"Flag"`
	Length    int64    `json:"Flen"`
	Scale     int      `json:"Decimal"`
	Collation string   `json:"Collate"`
	Array     bool     `json:"Array"`
	Members   []string `json:"Elems"`
}

// Integer reports whether the type is one of MySQL's five for integers.
func (f Field) Integer() bool { return !f.Array && slices.Contains([]uint8{1, 2, 3, 8, 9}, f.Code) }

const (
	notNullFlag       = 1
	primaryFlag       = 2
	unsignedFlag      = 32
	zerofillFlag      = 64
	autoIncrementFlag = 512
	onUpdateFlag      = 8192
)

// Index is an index.
type Index struct {
	ID          int64         `json:"id"`
	Name        Name          `json:"idx_name"`
	Parts       []Part        `json:"idx_cols"`
	State       SchemaState   `json:"state"`
	Backfill    BackfillState `json:"backfill_state"`
	Unique      bool          `json:"is_unique"`
	Primary     bool          `json:"is_primary"`
	Invisible   bool          `json:"is_invisible"`
	Global      bool          `json:"is_global"`
	MultiValued bool          `json:"mv_index"`
	Where       string        `json:"condition_expr_string"`
}

// Part is a column of an index. Prefix is -1 for the whole value.
type Part struct {
	Name   Name `json:"name"`
	Prefix int  `json:"length"`
}

// Partitioning lists a table's partitions.
type Partitioning struct {
	// Kind is 0 for the one-partition stand-in of a table that is gaining or losing its partitioning.
	Kind    int    `json:"type"`
	Expr    string `json:"expr"`
	Columns []Name `json:"columns"`
	// Action is the job that is changing the partitions, on builds that say.
	Action   Action      `json:"ddl_action"`
	Public   []Partition `json:"definitions"`
	Adding   []Partition `json:"adding_definitions"`
	Dropping []Partition `json:"dropping_definitions"`
}

// Partition is one partition.
type Partition struct {
	ID       int64      `json:"id"`
	Name     Name       `json:"name"`
	LessThan []string   `json:"less_than"`
	In       [][]string `json:"in_values"`
}

// Schema is the public base tables of a database, by name.
type Schema []Table

// DecodeSchema reads a JSON array of TableInfo.
func DecodeSchema(data []byte) (Schema, error) {
	var tables Schema
	if err := json.Unmarshal(data, &tables); err != nil {
		return nil, fmt.Errorf("reading TiDB's table metadata: %w", err)
	}
	tables = slices.DeleteFunc(tables, func(t Table) bool { return t.State != Public || t.View != nil || t.Sequence != nil })
	slices.SortFunc(tables, func(a, b Table) int { return cmp.Compare(a.Name.Lower, b.Name.Lower) })
	return tables, nil
}

// Named returns the table of that name, or nil.
func (s Schema) Named(name string) *Table {
	return find(s, func(t *Table) bool { return t.Name.Lower == name })
}

// WithID returns the table with that id, or nil.
func (s Schema) WithID(id int64) *Table { return find(s, func(t *Table) bool { return t.ID == id }) }

// Column returns the column of that name, or nil.
func (t *Table) Column(name string) *Column {
	return find(t.Columns, func(c *Column) bool { return c.Name.Lower == name })
}

func find[T any](list []T, match func(*T) bool) *T {
	for i := range list {
		if match(&list[i]) {
			return &list[i]
		}
	}
	return nil
}

// Visible returns the columns of SELECT *.
func (t *Table) Visible() []Column {
	return slices.DeleteFunc(slices.Clone(t.Columns), func(c Column) bool { return c.Hidden || c.State != Public })
}

// Keys returns the public indexes. An integer handle, which TiDB does not list, comes first with id 0.
func (t *Table) Keys() []Index {
	var keys []Index
	if c := find(t.Columns, func(c *Column) bool { return c.Field.Flags&primaryFlag != 0 }); t.IntHandle && c != nil {
		keys = append(keys, Index{Name: Name{ast.PrimaryName}, Parts: []Part{{c.Name, -1}}, State: Public, Unique: true, Primary: true})
	}
	for _, x := range t.Indexes {
		if x.State == Public {
			keys = append(keys, x)
		}
	}
	return keys
}

// Clustered reports whether x is the table itself.
func (t *Table) Clustered(x Index) bool { return x.Primary && (t.IntHandle || t.CommonHandle) }

// Catalog returns the schema in a history's terms.
func (s Schema) Catalog() trace.Catalog {
	catalog := trace.Catalog{Tables: make([]trace.Table, len(s))}
	for i := range s {
		catalog.Tables[i] = s[i].describe()
	}
	return catalog
}

func (t *Table) describe() trace.Table {
	out := trace.Table{Name: t.Name.Lower, ID: t.ID, Detailed: true}
	for _, c := range t.Visible() {
		column := trace.Column{
			Name: c.Name.Lower, Type: c.Field.Type(), NotNull: c.Field.Flags&notNullFlag != 0,
			HasDefault: c.Default.Given, Default: c.Default.Text, Generated: c.Generated, Stored: c.Stored,
			ID: c.ID, Declared: c.Field.declared(), Automatic: t.automatic(c), OnUpdate: c.Field.Flags&onUpdateFlag != 0,
		}
		if column.Type.Kind == ast.OtherType {
			column.FieldType = int(c.Field.Code)
		}
		out.Columns = append(out.Columns, column)
	}
	for _, x := range t.Keys() {
		index := trace.Index{Name: x.Name.Lower, ID: x.ID, Unique: x.Unique || x.Primary, Invisible: x.Invisible, Global: x.Global, Where: x.Where}
		for _, p := range x.Parts {
			part := trace.Part{Column: p.Name.Lower, Prefix: max(p.Prefix, 0)}
			if c := t.Column(p.Name.Lower); c != nil && c.Hidden {
				part = trace.Part{Expr: c.Generated}
			}
			index.Parts = append(index.Parts, part)
		}
		out.Indexes = append(out.Indexes, index)
	}
	if t.Partitioning != nil && t.Partitioning.Kind != 0 {
		out.Partitioning = t.describePartitioning()
		for _, p := range t.Partitioning.Public {
			// A dropped partition stays listed at write-only, though it is no longer read or written.
			if t.Partitioning.Action == DropPartition && slices.ContainsFunc(t.Partitioning.Dropping, func(d Partition) bool { return d.ID == p.ID }) {
				continue
			}
			out.Partitions = append(out.Partitions, trace.Partition{Name: p.Name.Lower, ID: p.ID, Values: p.values()})
		}
	}
	out.Checks, out.ForeignKeys = t.describeConstraints()
	out.Unfinished = slices.Concat(t.unfinished(), t.unfinishedConstraints())
	return out
}

// automatic reports whether the server makes c's values. AUTO_RANDOM is on the primary key's first column.
func (t *Table) automatic(c Column) bool {
	return c.Field.Flags&autoIncrementFlag != 0 || t.AutoRandom > 0 &&
		slices.ContainsFunc(t.Keys(), func(x Index) bool { return x.Primary && x.Parts[0].Name == c.Name })
}

// declared leaves out the flags that an index or an unfinished job sets.
func (f Field) declared() string {
	return fmt.Sprintf("%d(%d,%d) %d %s %q", f.Code, f.Length, f.Scale, f.Flags&(unsignedFlag|zerofillFlag|autoIncrementFlag|onUpdateFlag), f.Collation, f.Members)
}

func (t *Table) describePartitioning() *trace.Partitioning {
	p := t.Partitioning
	kinds := map[int]trace.PartitionKind{1: trace.ByRange, 2: trace.ByHash, 3: trace.ByList, 4: trace.ByKey}
	if len(p.Columns) > 0 {
		kinds[1], kinds[3] = trace.ByRangeColumns, trace.ByListColumns
	}
	out := &trace.Partitioning{Kind: kinds[p.Kind], Expr: p.Expr}
	for _, c := range p.Columns {
		out.Columns = append(out.Columns, c.Lower)
	}
	for _, c := range t.Columns {
		if strings.Contains(strings.ToLower(p.Expr), "`"+strings.ReplaceAll(c.Name.Lower, "`", "``")+"`") {
			out.Columns = append(out.Columns, c.Name.Lower)
		}
	}
	return out
}

func (p Partition) values() string {
	values := slices.Clone(p.LessThan)
	for _, member := range p.In {
		if len(member) == 1 {
			values = append(values, member[0])
		} else {
			values = append(values, "("+strings.Join(member, ", ")+")")
		}
	}
	return strings.Join(values, ", ")
}

func (t *Table) unfinished() []string {
	var names []string
	for _, c := range t.Columns {
		if c.State != Public && !c.Hidden {
			names = append(names, "column "+c.Name.Lower)
		}
	}
	for _, x := range t.Indexes {
		if x.State != Public {
			names = append(names, "index "+x.Name.Lower)
		}
	}
	if t.Partitioning != nil {
		for _, p := range slices.Concat(t.Partitioning.Adding, t.Partitioning.Dropping) {
			names = append(names, "partition "+p.Name.Lower)
		}
	}
	return names
}

// Type returns the field as a type of the subset, or ast.OtherType.
func (f Field) Type() ast.Type {
	kind, unsigned := ast.KindOfCode(int(f.Code)), f.Flags&unsignedFlag != 0
	switch kind.Info().Sizes {
	case ast.NoSizes:
		return ast.Type{Kind: kind}
	case ast.DisplayWidth:
		return ast.Type{Kind: kind, Unsigned: unsigned}
	case ast.NoFraction:
		if f.Scale <= 0 {
			return ast.Type{Kind: kind}
		}
	case ast.OptionalLength, ast.RequiredLength:
		for _, c := range []ast.Collation{ast.Bin, ast.GeneralCI} {
			if f.Collation == c.String() {
				return ast.Type{Kind: kind, Length: int(f.Length), Collation: c}
			}
		}
	case ast.DigitsAndScale:
		if !unsigned {
			return ast.Type{Kind: kind, Length: int(f.Length), Scale: f.Scale}
		}
	}
	return ast.Type{}
}
