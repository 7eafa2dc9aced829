package model

import (
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/shopspring/decimal"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
)

// trouble is what stands in the way of a statement or a job.
type trouble struct {
	must, may causes
	// unsure: the model cannot tell what happens.
	unsure bool
}

var beyondModel = trouble{unsure: true}

func (t *trouble) add(u trouble) {
	t.must, t.may, t.unsure = t.must|u.must, t.may|u.may, t.unsure || u.unsure
}

var nullCell = trace.Cell{Null: true}

// store converts v for a column of type t, as strict SQL mode does.
func store(v value, t ast.Type) (trace.Cell, trouble) {
	switch {
	case v.kind == null:
		return nullCell, trouble{}
	case v.kind == murky:
	case t.Kind.IsInteger() || t.Kind == ast.Decimal:
		return storeNumber(v, t)
	case t.Kind.IsString():
		return storeString(v, t)
	case t.Kind == ast.Datetime:
		// Only IGNORE stores a date with a zero part, and strict mode may refuse to store it again.
		if s, ok := v.moment(); ok && !strings.Contains(s, "-00") {
			return trace.Cell{Text: s}, trouble{}
		}
	case t.Kind == ast.JSON:
		if list, ok := v.elements(); ok {
			members := make([]string, len(list))
			for i, n := range list {
				members[i] = strconv.FormatInt(n, 10)
			}
			return trace.Cell{Text: "[" + strings.Join(members, ", ") + "]"}, trouble{}
		}
	}
	return nullCell, beyondModel
}

func storeNumber(v value, t ast.Type) (trace.Cell, trouble) {
	bad := trouble{must: badValue}
	if v.kind == text && v.s != "" && v.s[0] >= 'A' {
		return trace.Cell{Text: "0"}, bad
	}
	if v = v.numeric(); v.kind == murky {
		return nullCell, beyondModel
	}
	var rounding trouble
	if v.kind == fixed || t.Kind == ast.Decimal {
		d := v.decimal().Round(int32(t.Scale))
		if !d.Equal(v.decimal()) {
			rounding.may = badValue
		}
		switch {
		case t.Kind == ast.Decimal && d.Abs().GreaterThanOrEqual(decimal.New(1, int32(t.Length-t.Scale))):
			return trace.Cell{Text: "0"}, bad
		case t.Kind == ast.Decimal:
			return trace.Cell{Text: d.StringFixed(int32(t.Scale))}, rounding
		case !d.BigInt().IsInt64(), t.Unsigned && v.decimal().IsNegative():
			return nullCell, beyondModel
		}
		v.n = d.IntPart()
	}
	bits := [...]int{ast.TinyInt: 8, ast.SmallInt: 16, ast.Integer: 32, ast.BigInt: 64}[t.Kind]
	fits := v.n>>(bits-1) == 0 || v.n>>(bits-1) == -1
	if t.Unsigned {
		fits = v.n >= 0 && v.n>>bits == 0
	}
	if !fits {
		return trace.Cell{Text: "0"}, bad
	}
	return trace.Cell{Text: strconv.FormatInt(v.n, 10)}, rounding
}

func storeString(v value, t ast.Type) (trace.Cell, trouble) {
	s := v.s
	switch {
	case v.kind == integer:
		s = strconv.FormatInt(v.n, 10)
	case v.kind == fixed:
		s = ofDecimal(v.decimal()).s
	case t.Kind == ast.Char:
		s = strings.TrimRight(s, " ")
	}
	switch {
	case utf8.RuneCountInString(s) <= t.Length:
		return trace.Cell{Text: s}, trouble{}
	case strings.HasSuffix(s, " ") || v.kind == fixed:
		return nullCell, beyondModel
	}
	return trace.Cell{}, trouble{must: badValue}
}

// zero is the implicit value of a NOT NULL column that has no default.
func zero(t ast.Type) value {
	switch {
	case t.Kind.IsString():
		return value{kind: text}
	case t.Kind.IsInteger() || t.Kind == ast.Decimal:
		return value{kind: integer}
	}
	return unknowable
}

// complete fills in a row's generated columns, and checks it against its table's constraints.
func complete(def *schema.Table, cells trace.Row) (t trouble) {
	for i := range def.Columns {
		c := &def.Columns[i]
		if c.Generated != nil {
			var u trouble
			cells[i], u = store(scope{def: def, row: cells}.eval(c.Generated), c.Type)
			// When a virtual column's value is checked depends on its indexes.
			t.unsure = t.unsure || u != trouble{} || c.NotNull && cells[i].Null
		}
		if c.NotNull && cells[i].Null {
			t.must |= nullValue
		}
	}
	for i := range def.Indexes {
		for _, part := range def.Indexes[i].Parts {
			if part.Expr != nil {
				_, ok := partKeys(def, part, cells)
				t.unsure = t.unsure || !ok
			}
		}
	}
	p, ok := locate(def, cells)
	if t.unsure = t.unsure || !ok; p < 0 {
		t.must |= noPartition
	}
	return t
}

// convert returns a row of one definition as a row of another.
func convert(cells trace.Row, from, to *schema.Table) (trace.Row, trouble) {
	if sameLayout(from, to) {
		return cells, trouble{}
	}
	var t trouble
	out := make(trace.Row, len(to.Columns))
	for i, c := range to.Columns {
		old := slices.IndexFunc(from.Columns, func(o schema.Column) bool { return o.ID == c.ID })
		var v value
		switch {
		case c.Generated != nil:
		case old >= 0 && from.Columns[old].Type == c.Type:
			out[i] = cells[old]
			continue
		case old >= 0:
			v = ofCell(cells[old], from.Columns[old].Type)
		case c.Default != nil:
			v = ofLiteral(*c.Default)
		case c.NotNull:
			v = zero(c.Type)
		}
		var u trouble
		out[i], u = store(v, c.Type)
		t.add(u)
	}
	t.unsure = t.unsure || complete(to, out).unsure
	return out, t
}

// admit is convert, and then the check of the new definition's constraints.
func admit(cells trace.Row, from, to *schema.Table) (trace.Row, trouble) {
	out, t := convert(cells, from, to)
	out = slices.Clone(out)
	t.add(complete(to, out))
	return out, t
}

// sameLayout reports whether a row of a is, as it stands, a row of b.
func sameLayout(a, b *schema.Table) bool {
	if a == b {
		return true
	}
	if len(a.Columns) != len(b.Columns) {
		return false
	}
	for i := range a.Columns {
		x, y := &a.Columns[i], &b.Columns[i]
		if x.ID != y.ID || x.Type != y.Type || x.Generated != nil && ast.ExprString(x.Generated) != ast.ExprString(y.Generated) {
			return false
		}
	}
	return true
}

// locate returns the position of a row's partition, or -1 if it has none. A plain table is partition 0.
func locate(def *schema.Table, cells trace.Row) (int, bool) {
	p := def.Partitioning
	if p == nil {
		return 0, true
	}
	v := scope{def: def}.column(cells, p.Column)
	switch {
	case v.kind == null && (p.Kind == ast.ByHash || p.Kind.IsRange()):
		return 0, true
	case p.Kind == ast.ByHash:
		rest := int(v.n % int64(p.Count))
		return max(rest, -rest), v.kind == integer
	}
	for i, d := range p.Defs {
		if p.Kind.IsRange() {
			if d.LessThan == nil {
				return i, true
			}
			if order, ok := compare(v, ofLiteral(*d.LessThan)); order < 0 || !ok {
				return i, ok
			}
		}
		for _, member := range d.In {
			m := ofLiteral(member)
			if same := binary(ast.Eq, v, m); same.n != 0 || same.kind == murky || v.kind == null && m.kind == null {
				return i, same.kind != murky
			}
		}
	}
	return -1, true
}
