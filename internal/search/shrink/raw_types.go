package shrink

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

// plainRawTypes gives a column a type of the subset: an integer, or else VARCHAR in place of a type that the subset lacks.
func plainRawTypes(s *script.Script) (out []*script.Script) {
	for _, d := range rawDefinitions(s) {
		if d.kind != ofColumn {
			continue
		}
		switch kind := d.head[d.at+1]; {
		case kind.Is("int"):
		case kind.Is("tinyint", "smallint", "mediumint", "integer", "bigint"):
			out = append(out, replacing(s, d, d.retyped("INT").phrase()))
		default:
			// A job that changes the type must go on changing it.
			integer := "BIGINT"
			if d.introduces() {
				integer = "INT"
			}
			plain := d.retyped(integer).lacking("default", "on", "collate", "character", "charset")
			out = append(out, withRanks(replacing(s, d, plain.phrase()), d.column()))
			if !d.hasTypeOfSubset() {
				out = append(out, replacing(s, d, d.retyped("VARCHAR(64)").lacking("default", "on", "unsigned", "zerofill").phrase()))
			}
		}
	}
	return out
}

func (d definition) hasTypeOfSubset() bool {
	return ast.IsDDL(sqlparse.Statement("CREATE TABLE t (a " + d.head[d.at+1:].String() + ")"))
}

func (d definition) retyped(name string) definition {
	d.head = d.head.replaced(d.at+1, len(d.head), readPhrase(name))
	return d
}

// withRanks replaces a column's constants by 1, 2, 3…, roughly in their order, and indexes the whole of it.
func withRanks(s *script.Script, column string) *script.Script {
	order := func(a, b string) int {
		x, _ := strconv.ParseFloat(a, 64)
		y, _ := strconv.ParseFloat(b, 64)
		return cmp.Or(cmp.Compare(x, y), strings.Compare(strings.ToLower(a), strings.ToLower(b)))
	}
	var values []string
	mapConstants(s, column, func(constant phrase) phrase {
		if n, found := slices.BinarySearchFunc(values, constant.String(), order); !found {
			values = slices.Insert(values, n, constant.String())
		}
		return constant
	})
	s = mapConstants(s, column, func(constant phrase) phrase {
		n, _ := slices.BinarySearchFunc(values, constant.String(), order)
		return number(n + 1)
	})
	return redefined(s, func(d definition) phrase {
		if d.kind != ofKey || d.head.has("check") {
			return d.phrase()
		}
		return d.withKeyParts(mapped(d.keyParts(), func(part phrase) phrase {
			if len(part) > 0 && part[0].names(column) {
				return withoutPrefix(part)
			}
			return part
		})).phrase()
	})
}

func number(n int) phrase { return readPhrase(strconv.Itoa(n)) }

// mapConstants rewrites the constants that are inserted in a column, assigned to it, or compared with it.
func mapConstants(s *script.Script, column string, f func(phrase) phrase) *script.Script {
	tables := declaredTables(s)
	whole := func(value phrase) phrase {
		if n := constantLength(value); n == 0 || n < len(value) {
			return value
		}
		return f(value)
	}
	compared := func(p phrase) phrase {
		// at rewrites the constant at a place, and returns where it ends.
		at := func(i int) int {
			n := constantLength(p[i:])
			value := whole(p[i : i+n])
			p = p.replaced(i, i+n, value)
			return i + len(value)
		}
		for i := 0; i < len(p); i++ {
			switch rest := p[i+1:]; {
			case !p[i].names(column):
			case rest.starts("=", "<", ">", "<=", ">=", "<>", "!=", "<=>"):
				at(i + 2)
			case rest.starts("in ("):
				p = p.withInner(i+2, mapped(p[i+2].inner.items(), whole))
			case rest.starts("between"):
				if end := at(i + 2); p[end:].starts("and") {
					at(end + 1)
				}
			}
		}
		return p
	}
	return mapPhrases(s, func(p phrase) phrase {
		if in, ok := readInsertion(p); ok {
			if n := in.place(column, tables); n >= 0 {
				p = in.mapValues(n, whole).phrase()
			}
		}
		return p.deeply(compared)
	})
}

// constantLength returns how many tokens the constant at the start of p has, as -1.5e-3 and x'ff' have several.
func constantLength(p phrase) int {
	n := min(len(p), 1)
	for n < len(p) && !p[n].spaced && !p[n].Is(",") {
		n++
	}
	if n == 0 {
		return 0
	}
	last := p[n-1]
	if last.Kind == sqlparse.Text || !last.MayBeName() && strings.IndexAny(last.spelling, "0123456789.") == 0 {
		return n
	}
	return 0
}

// withExplicitIDs has the inserts number their rows, in place of a column's AUTO_INCREMENT or AUTO_RANDOM.
func withExplicitIDs(s *script.Script, column string) *script.Script {
	tables, last := declaredTables(s), map[string]int{}
	return mapPhrases(s, func(p phrase) phrase {
		in, ok := readInsertion(p)
		if !ok || in.source.Is("select") {
			return mapDefinitions(p, func(d definition) phrase {
				if d.column() == column {
					d = d.lacking("auto_increment", "auto_random")
				}
				return d.phrase()
			})
		}
		has := slices.ContainsFunc(tables, func(t declaredTable) bool { return t.name == in.table && slices.Contains(t.columns, column) })
		if has && (in.columns != nil || in.rows[0] == nil) && in.place(column, tables) < 0 {
			in.columns = slices.Concat([]phrase{readPhrase("`" + strings.ReplaceAll(column, "`", "``") + "`")}, in.columns)
			in.rows = mapped(in.rows, func(row []phrase) []phrase { return slices.Concat([]phrase{number(0)}, row) })
		}
		n := in.place(column, tables)
		if n < 0 {
			return p
		}
		return in.mapValues(n, func(value phrase) phrase {
			if id, err := strconv.Atoi(value.String()); id != 0 || err != nil && !value.starts("null", "default") {
				last[in.table] = max(last[in.table], id)
				return value
			}
			last[in.table]++
			return number(last[in.table])
		}).phrase()
	})
}
