package model

import (
	"reflect"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/eval"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
)

// The errors of limits on partitions.
const (
	needsValues          trace.Code = 1479
	wrongValues          trace.Code = 1480
	maxValueNotLast      trace.Code = 1481
	wrongPartitionExpr   trace.Code = 1486
	wrongPartitionFunc   trace.Code = 1491
	needsDefinitions     trace.Code = 1492
	notIncreasing        trace.Code = 1493
	listedTwice          trace.Code = 1495
	tooManyPartitions    trace.Code = 1499
	keyLacksColumn       trace.Code = 1503
	noPartitions         trace.Code = 1504
	notPartitioned       trace.Code = 1505
	lastPartition        trace.Code = 1508
	coalesceNeedsHash    trace.Code = 1509
	reorganizeHash       trace.Code = 1510
	reorganizeNothing    trace.Code = 1511
	needsRangeOrList     trace.Code = 1512
	addsNoPartition      trace.Code = 1514
	coalescesNoPartition trace.Code = 1515
	reorganizesTooMany   trace.Code = 1516
	partitionNamedTwice  trace.Code = 1517
	notConsecutive       trace.Code = 1519
	rangeChanges         trace.Code = 1520
	outsideDomain        trace.Code = 1563
	nullBound            trace.Code = 1566
	wrongBoundType       trace.Code = 1654
	wrongPartitionColumn trace.Code = 1659
	boundNotInteger      trace.Code = 1697
	differentOption      trace.Code = 1731
	exchangePartitioned  trace.Code = 1732
	differentTables      trace.Code = 1736
	neededByPartitioning trace.Code = 3855
	needsGlobal          trace.Code = 8264
)

func changesPartitions(s ast.Statement) bool { return ast.ChangesPartitions(firstChange(s)) }

func global(x schema.Index) bool { return x.Global }

func (l *limits) partitionChange(t *schema.Table, c ast.Change) {
	if c, ok := c.(ast.Repartition); ok {
		l.partitioning(t, c.Partitioning)
		l.note(c.Indexes != nil, "a global index", trace.Unsupported, needsGlobal, keyLacksColumn)
		l.moving(t)
		return
	}
	if t.Partitioning == nil {
		l.note(true, "a change to the partitions of a table that has none", notPartitioned, trace.Unsupported)
		return
	}
	const otherKind = "a change for another kind of partitioning"
	p := *t.Partitioning
	hash, moves := p.Kind == ast.ByHash, true
	switch c := c.(type) {
	case ast.AddPartition:
		l.note(hash != (c.Defs == nil), otherKind, needsValues, wrongValues, needsDefinitions, trace.Unsupported)
		l.note(c.Defs == nil && c.Count == 0, "a count of no partitions", addsNoPartition, noPartitions)
		p.Count, p.Defs, moves = p.Count+c.Count, slices.Concat(p.Defs, c.Defs), hash
		l.definitions(t, p)
	case ast.CoalescePartition:
		l.note(!hash, otherKind, coalesceNeedsHash, trace.Unsupported)
		l.note(c.Count == 0, "a count of no partitions", coalescesNoPartition)
		l.note(c.Count >= len(p.Defs), "removing every partition", lastPartition)
	case ast.DropPartition:
		l.note(hash, otherKind, needsRangeOrList)
		l.note(len(c.Names) >= len(p.Defs), "removing every partition", lastPartition)
		moves = false
	case ast.ReorganizePartition:
		l.note(hash, otherKind, reorganizeHash, reorganizeNothing, trace.Unsupported)
		l.reorganize(t, c)
	case ast.TruncatePartition, ast.ExchangePartition:
		moves = false
	}
	if moves {
		l.moving(t)
	}
}

// moving checks a table whose rows are to be copied to new partitions.
func (l *limits) moving(t *schema.Table) {
	l.note(slices.ContainsFunc(t.Indexes, global), "a global index", trace.Unsupported, needsGlobal, keyLacksColumn)
	virtual := slices.ContainsFunc(t.Columns, func(c schema.Column) bool { return c.Generated != nil && !c.Stored })
	l.note(virtual || slices.ContainsFunc(t.Indexes, computed), "moving rows that have a virtual column", trace.Unsupported)
}

func (l *limits) reorganize(t *schema.Table, c ast.ReorganizePartition) {
	p := *t.Partitioning
	var at []int
	for _, name := range c.Names {
		at = append(at, t.PartitionAt(name))
	}
	slices.Sort(at)
	first, last := at[0], at[len(at)-1]
	l.note(first < 0 || len(at) > len(p.Defs), "reorganizing a partition that is not there", reorganizesTooMany)
	l.note(len(slices.Compact(slices.Clone(at))) < len(at), "a partition named twice", partitionNamedTwice)
	if first >= 0 && p.Kind.IsRange() {
		l.note(last-first != len(at)-1, "reorganizing ranges that are not adjacent", notConsecutive, trace.Unsupported)
		l.note(!reflect.DeepEqual(p.Defs[last].LessThan, c.Into[len(c.Into)-1].LessThan),
			"reorganizing ranges to another end", rangeChanges, notIncreasing, trace.Unsupported)
	}
	kept := slices.DeleteFunc(slices.Clone(p.Defs), func(d ast.PartitionDef) bool { return slices.Contains(c.Names, d.Name) })
	p.Defs = slices.Insert(kept, min(max(first, 0), len(kept)), c.Into...)
	l.definitions(t, p)
}

// partitioning checks a PARTITION BY clause for t.
func (l *limits) partitioning(t *schema.Table, p ast.Partitioning) {
	if i := t.ColumnAt(p.Column); i >= 0 {
		l.note(!p.Kind.Takes(t.Columns[i].Type.Kind),
			"partitioning by a column of that type", wrongPartitionColumn, wrongPartitionFunc, wrongPartitionExpr, boundNotInteger, wrongBoundType)
	}
	l.note(p.Kind == ast.ByHash && p.Count == 0, "a count of no partitions", noPartitions)
	for _, x := range t.Indexes {
		l.spansPartitions(x.IndexDef, p.Column)
	}
	l.definitions(t, p)
}

func (l *limits) spansPartitions(x ast.IndexDef, column string) {
	l.note(x.Unique() && !x.HoldsWhole(column), "a unique key without the partitioning column", keyLacksColumn, needsGlobal, trace.Unsupported)
}

// definitions checks the partitions that t is to have.
func (l *limits) definitions(t *schema.Table, p ast.Partitioning) {
	l.note(max(p.Count, len(p.Defs)) > schema.MaxPartitions, "too many partitions", tooManyPartitions)
	i := t.ColumnAt(p.Column)
	if i < 0 || p.Kind == ast.ByHash {
		return
	}
	typ := t.Columns[i].Type
	if typ.Kind.IsString() {
		typ.Collation = max(typ.Collation, t.Collation)
	}
	named, listed := map[string]bool{}, map[trace.Cell]bool{}
	for n, d := range p.Defs {
		l.name(d.Name, 0)
		l.note(named[d.Name], "a partition named twice", partitionNamedTwice)
		named[d.Name] = true
		l.note(p.Kind.IsRange() != (d.In == nil), "values for another kind of partitioning", needsValues, wrongValues, trace.Unsupported)
		for _, member := range d.In {
			cell, sure := l.bound(member, typ)
			l.note(listed[cell] || !sure, "a value in two lists", listedTwice)
			listed[cell] = true
		}
		if d.LessThan != nil {
			l.bound(*d.LessThan, typ)
			l.note(d.LessThan.Kind == ast.NullLiteral, "a bound of NULL", nullBound, boundNotInteger, wrongBoundType, wrongPartitionColumn)
		}
		if n > 0 && p.Kind.IsRange() {
			l.increases(p.Defs[n-1].LessThan, d.LessThan, typ)
		}
	}
}

// bound checks a value of a partition, and returns it as the column compares it.
func (l *limits) bound(v ast.Literal, typ ast.Type) (key trace.Cell, sure bool) {
	key, problem := store(eval.Of(v), typ)
	fits := problem == problems{} && (key.Null || typ.Kind.IsInteger() == (v.Kind == ast.IntLiteral) && v.Kind != ast.DecimalLiteral)
	l.note(!fits, "a bound that its column cannot hold", wrongBoundType, boundNotInteger, outsideDomain)
	key.Text, sure = eval.SortKey(key.Text, typ.Collation)
	return key, sure && fits
}

func (l *limits) increases(low, high *ast.Literal, typ ast.Type) {
	const reason = "ranges that do not increase"
	l.note(low == nil, reason, maxValueNotLast, notIncreasing)
	if low == nil || high == nil {
		return
	}
	a, problem := store(eval.Of(*low), typ)
	v := eval.Read(a, typ)
	order, ok := eval.Compare(v, v.Bound(*high))
	l.note(problem != problems{} || !ok || order >= 0, reason, notIncreasing)
}

func (l *limits) exchange(whole, plain *schema.Table) {
	l.note(plain.Partitioning != nil, "an exchange with a partitioned table", exchangePartitioned)
	l.note(slices.ContainsFunc(whole.Indexes, global), "a global index", differentOption, differentTables)
	same := whole.Collation == plain.Collation && reflect.DeepEqual(whole.Columns, plain.Columns) &&
		slices.EqualFunc(whole.Indexes, plain.Indexes, func(a, b schema.Index) bool { return reflect.DeepEqual(a, b) })
	l.note(!same, "an exchange between tables that differ", differentTables, differentOption, notOnGenerated)
}
