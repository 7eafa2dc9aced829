package model

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/eval"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
)

// The errors of limits on names, columns and indexes.
const (
	nameTooLong         trace.Code = 1059
	tooManyKeys         trace.Code = 1069
	tooManyParts        trace.Code = 1070
	keyTooLong          trace.Code = 1071
	columnTooLong       trace.Code = 1074
	defaultOnJSON       trace.Code = 1101
	wrongTableName      trace.Code = 1103
	tooManyColumns      trace.Code = 1117
	rowTooLarge         trace.Code = 1118
	wrongColumnName     trace.Code = 1166
	wrongKeyColumn      trace.Code = 1167
	keyWithoutLength    trace.Code = 1170
	wrongUsage          trace.Code = 1221
	notYet              trace.Code = 1235
	wrongIndexName      trace.Code = 1280
	scaleTooBig         trace.Code = 1425
	precisionTooBig     trace.Code = 1426
	scaleOverPrecision  trace.Code = 1427
	algorithmRefused    trace.Code = 1846
	functionNotAllowed  trace.Code = 3102
	notOnGenerated      trace.Code = 3106
	generatedNotPrior   trace.Code = 3107
	neededByGenerated   trace.Code = 3108
	keyOnJSON           trace.Code = 3152
	invisiblePrimary    trace.Code = 3522
	expressionGivesJSON trace.Code = 3753
	expressionOnCounter trace.Code = 3754
	expressionInPrimary trace.Code = 3756
	expressionGivesText trace.Code = 3757
	wrongKeyExpression  trace.Code = 3761
	expressionIsColumn  trace.Code = 3762
	neededByExpression  trace.Code = 3837
)

// TiDB's limits, as it is configured by default.
const (
	maxNameLength = 64
	maxIndexes    = 64
	maxKeyParts   = 16
	maxKeyBytes   = 3072
	maxColumns    = 1017
	maxRowBytes   = 65535
	maxScale      = 30
	bytesPerChar  = 4
)

// limits seeks a reason for which some build may refuse a statement with one error. No
// build has to: what a server does support is judged by its effect.
type limits struct {
	code trace.Code
	met  string // the first reason found
}

func (l *limits) note(holds bool, reason string, codes ...trace.Code) {
	if holds && l.met == "" && slices.Contains(codes, l.code) {
		l.met = reason
	}
}

func (l *limits) name(name string, wrong trace.Code) {
	l.note(utf8.RuneCountInString(name) > maxNameLength, "a name that is too long", nameTooLong)
	reserved := strings.HasPrefix(name, "_") || wrong == wrongIndexName && name == ast.PrimaryName
	l.note(reserved || strings.HasSuffix(name, " "), "a name that is not allowed", wrong)
}

func (l *limits) create(s *ast.CreateTable) {
	l.name(s.Table, wrongTableName)
	t := &schema.Table{Partitioning: s.Partitioning}
	for _, c := range s.Columns {
		t.Columns = append(t.Columns, schema.Column{ColumnDef: c})
	}
	for _, x := range s.Indexes {
		t.Indexes = append(t.Indexes, schema.Index{IndexDef: x})
	}
	for _, c := range s.Columns {
		l.column(t, c)
	}
	for _, x := range s.Indexes {
		l.index(t, x)
	}
	if s.Partitioning != nil {
		l.partitioning(t, *s.Partitioning)
	}
	l.whole(t)
}

func (l *limits) alter(t *schema.Table, changes []ast.Change) {
	// A clause is checked against the table as it stands, or with the others applied.
	after, _ := t.Alter(changes...)
	grown := withAdditions(t, changes)
	drops := 0
	for _, c := range changes {
		l.change(t, c)
		l.change(grown, c)
		if _, ok := c.(ast.DropColumn); ok {
			drops++
		}
	}
	l.note(drops >= len(t.Columns), "dropping every column", trace.LastColumn)
	if l.code == trace.Unsupported && len(changes) > 1 {
		l.note(t.Clash(changes), "two clauses on one column or index", trace.Unsupported)
		l.note(slices.ContainsFunc(changes, func(c ast.Change) bool { _, converts := c.(ast.Convert); return converts }),
			"a new collation beside other clauses", trace.Unsupported)
	}
	l.whole(cmp.Or(after, grown))
}

// withAdditions returns t with the columns and indexes that the changes add, be they valid or not.
func withAdditions(t *schema.Table, changes []ast.Change) *schema.Table {
	grown := t.Clone()
	for _, c := range changes {
		switch c := c.(type) {
		case ast.AddColumn:
			grown.Columns = append(grown.Columns, schema.Column{ColumnDef: c.Column})
		case ast.AddIndex:
			grown.Indexes = append(grown.Indexes, schema.Index{IndexDef: c.Index})
		}
	}
	return grown
}

func (l *limits) change(t *schema.Table, c ast.Change) {
	switch c := c.(type) {
	case ast.AddIndex:
		l.index(t, c.Index)
		l.note(c.Index.Clustering == ast.Clustered, "adding a clustered primary key", trace.Unsupported)
	case ast.DropIndex:
		i := t.IndexAt(c.Name)
		l.note(i >= 0 && t.Indexes[i].Clustering == ast.Clustered, "dropping a clustered primary key", trace.Unsupported)
	case ast.RenameIndex:
		l.name(c.To, wrongIndexName)
		l.note(c.Name == ast.PrimaryName, "renaming a primary key", wrongIndexName, trace.Unsupported)
	case ast.HideIndex:
		i := t.IndexAt(c.Name)
		l.note(c.Invisible && (c.Name == ast.PrimaryName || i >= 0 && mayBePrimary(t, t.Indexes[i])), hiddenKey, invisiblePrimary)
	case ast.AddColumn:
		l.column(t, c.Column)
		l.note(c.Column.Stored, "adding a stored generated column", notOnGenerated)
	case ast.DropColumn:
		l.pinned(t, c.Name)
		l.note(anyIndex(t, c.Name, func(x schema.Index) bool { return len(x.Parts) > 1 || x.Kind == ast.PrimaryKey }),
			"dropping a column of a primary or composite key", trace.Unsupported)
	case ast.RenameColumn:
		l.name(c.To, wrongColumnName)
		l.pinned(t, c.Name)
	case ast.ModifyColumn:
		l.modify(t, c)
	case ast.Convert:
		for _, column := range t.Columns {
			keyed := anyIndex(t, column.Name, nil) || t.Partitioning != nil && t.Partitioning.Column == column.Name
			l.note(keyed && column.Type.Kind.IsString() && column.Type.Collation != c.Collation, recollatedKey, trace.Unsupported)
		}
		l.note(slices.ContainsFunc(t.Indexes, computed), recollatedKey, trace.Unsupported)
	}
	if ast.ChangesPartitions(c) {
		l.partitionChange(t, c)
	}
}

const (
	hiddenKey     = "an invisible index that serves as the primary key"
	recollatedKey = "a new collation for an indexed column"
)

// anyIndex reports whether an index on the column is of that sort. A nil sort is any.
func anyIndex(t *schema.Table, column string, sort func(schema.Index) bool) bool {
	return slices.ContainsFunc(t.Indexes, func(x schema.Index) bool { return x.Uses(column) && (sort == nil || sort(x)) })
}

func computed(x schema.Index) bool {
	return slices.ContainsFunc(x.Parts, func(p ast.IndexPart) bool { return p.Expr != nil })
}

// mayBePrimary reports whether x is the primary key, or a unique index on NOT NULL columns in a table that has none.
func mayBePrimary(t *schema.Table, x schema.Index) bool {
	return x.Primary() || x.Unique() && !slices.ContainsFunc(t.Indexes, schema.Index.Primary) && !slices.ContainsFunc(x.Parts, func(p ast.IndexPart) bool {
		i := t.ColumnAt(p.Column)
		return i >= 0 && !t.Columns[i].NotNull
	})
}

// whole checks what no single column or index decides.
func (l *limits) whole(t *schema.Table) {
	columns, bytes := len(t.Columns), 0
	for _, c := range t.Columns {
		bytes += width(c.Type, 0)
	}
	for _, x := range t.Indexes {
		if computed(x) {
			columns += len(x.Parts)
		}
		l.note(x.Invisible && mayBePrimary(t, x), hiddenKey, invisiblePrimary)
	}
	l.note(len(t.Indexes) > maxIndexes, "too many indexes", tooManyKeys)
	l.note(columns > maxColumns, "too many columns", tooManyColumns)
	l.note(bytes > maxRowBytes, "a row that is too large", rowTooLarge)
}

// width is at least the bytes that a value, or its prefix, takes.
func width(t ast.Type, prefix int) int {
	if t.Kind == ast.OtherType {
		return maxRowBytes
	}
	if t.Kind.IsString() {
		return bytesPerChar * cmp.Or(prefix, t.Length)
	}
	return max(8, t.Length)
}

func (l *limits) column(t *schema.Table, c ast.ColumnDef) {
	l.name(c.Name, wrongColumnName)
	typ, info := c.Type, c.Type.Kind.Info()
	tooLong := info.MaxLength > 0 && typ.Length > info.MaxLength
	l.note(typ.Kind.IsString() && tooLong || width(typ, 0) > maxRowBytes, "a column that is too long", columnTooLong)
	if info.Sizes == ast.DigitsAndScale {
		const reason = "a decimal with too many digits"
		l.note(tooLong, reason, precisionTooBig)
		l.note(typ.Scale > maxScale, reason, scaleTooBig)
		l.note(typ.Scale > typ.Length, reason, scaleOverPrecision)
	}
	if c.Default != nil {
		const reason = "a default that the column cannot hold"
		cell, problem := store(eval.Of(*c.Default), typ)
		l.note(problem != problems{} || cell.Null && c.NotNull, reason, trace.BadDefault)
		l.note(cell.Null && anyIndex(t, c.Name, schema.Index.Primary), reason, trace.BadDefault, trace.NullInPrimaryKey)
		l.note(typ.Kind.Info().Large, reason, defaultOnJSON, trace.BadDefault)
		l.note(c.Generated != nil, "a default for a generated column", wrongUsage)
	}
	for _, name := range ast.Columns(c.Generated) {
		i := t.ColumnAt(name)
		l.note(name == c.Name || i >= 0 && t.Columns[i].Generated != nil, laterGenerated, generatedNotPrior)
	}
	l.note(c.Generated != nil && castsToArray(c.Generated), "an array outside an index", notYet, functionNotAllowed)
}

const laterGenerated = "a generated column that reads a later one"

func castsToArray(e ast.Expr) bool { return strings.Contains(ast.ExprString(e), " ARRAY)") }

// pinned notes what depends on a column, which therefore cannot be dropped, renamed or changed.
func (l *limits) pinned(t *schema.Table, column string) {
	l.note(slices.ContainsFunc(t.Columns, func(c schema.Column) bool { return slices.Contains(ast.Columns(c.Generated), column) }),
		"changing a column that a generated column reads", neededByGenerated, notOnGenerated, generatedNotPrior, trace.Unsupported)
	l.note(anyIndex(t, column, computed),
		"changing a column that an expression index reads", neededByExpression, neededByGenerated, notOnGenerated, trace.Unsupported)
	l.note(t.Partitioning != nil && t.Partitioning.Column == column,
		"changing the partitioning column", neededByPartitioning, wrongPartitionColumn, trace.Unsupported)
}

func (l *limits) modify(t *schema.Table, c ast.ModifyColumn) {
	l.column(t, c.Column)
	i := t.ColumnAt(c.Name)
	if i < 0 {
		return
	}
	l.pinned(t, c.Name)
	old := t.Columns[i]
	from, to := old.Type, c.Column.Type
	l.note(old.Generated != nil || c.Column.Generated != nil, "changing a generated column", notOnGenerated, generatedNotPrior, trace.Unsupported)
	l.note(slices.Contains(to.Kind.Info().NotFrom, from.Kind), "a conversion between those types", trace.Unsupported)
	l.note(!widens(from, to) && anyIndex(t, c.Name, schema.Index.Primary), "converting a column of the primary key", trace.Unsupported)
	l.note(!widens(from, to) && t.Partitioning != nil, "converting a column of a partitioned table", trace.Unsupported)
	l.note(from.Kind.IsString() && to.Kind.IsString() && from.Collation != cmp.Or(to.Collation, t.Collation) && anyIndex(t, c.Name, nil),
		recollatedKey, trace.Unsupported)
	retyped := t.Clone()
	retyped.Columns[i].Type = to
	for _, x := range t.Indexes {
		if x.Uses(c.Name) {
			l.parts(retyped, x.IndexDef)
		}
	}
}

// widens reports whether each stored value is one of the new type as it stands.
func widens(from, to ast.Type) bool {
	switch {
	case from.Kind.IsInteger():
		return to.Kind.IsInteger() && to.Kind.Info().Bits >= from.Kind.Info().Bits && to.Unsigned == from.Unsigned
	case from.Kind.IsString():
		return to.Kind == from.Kind && to.Length >= from.Length
	}
	return from == to
}

func (l *limits) index(t *schema.Table, x ast.IndexDef) {
	if x.Kind != ast.PrimaryKey {
		l.name(x.Name, wrongIndexName)
	}
	l.note(len(x.Parts) > maxKeyParts, "a key with too many parts", tooManyParts)
	l.note(x.Global, "a global index", trace.Unsupported)
	if t.Partitioning != nil {
		l.spansPartitions(x, t.Partitioning.Column)
	}
	l.parts(t, x)
	for _, p := range x.Parts {
		if i := t.ColumnAt(p.Column); i >= 0 && x.Kind == ast.PrimaryKey {
			c := t.Columns[i]
			l.note(c.Generated != nil, "a generated column in the primary key", notOnGenerated)
			l.note(c.Default != nil && c.Default.Kind == ast.NullLiteral, "a default of NULL in the primary key", trace.NullInPrimaryKey)
		}
	}
}

func (l *limits) parts(t *schema.Table, x ast.IndexDef) {
	bytes := 0
	for _, p := range x.Parts {
		if p.Expr != nil {
			bytes += l.expression(t, x, p.Expr)
		} else if i := t.ColumnAt(p.Column); i >= 0 {
			typ := t.Columns[i].Type
			bytes += width(typ, p.Prefix)
			const reason = "a column that cannot be indexed"
			l.note(typ.Kind.Info().Large, reason, keyOnJSON, keyWithoutLength)
			l.note(typ.Kind.IsString() && typ.Length == 0, reason, wrongKeyColumn)
			l.note(p.Prefix > 0 && (!typ.Kind.IsString() || p.Prefix > typ.Length), "a prefix that its column cannot have", trace.BadPrefix)
		}
	}
	l.note(bytes > maxKeyBytes, "a key that is too long", keyTooLong)
}

// expression checks a part of an index, and returns at least its width.
func (l *limits) expression(t *schema.Table, x ast.IndexDef, e ast.Expr) int {
	const reason = "an expression that cannot be indexed"
	_, bare := e.(ast.ColumnRef)
	l.note(bare, reason, expressionIsColumn)
	l.note(x.Kind == ast.PrimaryKey, reason, expressionInPrimary)
	l.note(castsToArray(e), reason, notYet)
	l.note(true, reason, trace.Unsupported)              // which functions and conversions are allowed depends on the server
	bytes := bytesPerChar * ast.Decimal.Info().MaxLength // the text of the longest number
	ast.MapLeaves(e, func(leaf ast.Expr) ast.Expr {
		switch leaf := leaf.(type) {
		case ast.Literal:
			bytes += bytesPerChar * len(leaf.Text)
			l.note(leaf.Plain() == "", reason, wrongKeyExpression)
		case ast.ColumnRef:
			if i := t.ColumnAt(leaf.Name); i >= 0 {
				typ := t.Columns[i].Type
				bytes += width(typ, 0)
				l.note(typ.Kind.Info().Large, reason, expressionGivesJSON, expressionGivesText, keyTooLong)
				l.note(typ.Kind.IsString() && typ.Length == 0, reason, wrongKeyExpression)
				l.note(width(typ, 0) > maxKeyBytes, reason, expressionGivesText)
			}
		}
		return leaf
	})
	return bytes
}
