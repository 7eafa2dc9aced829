package shrink

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// dropRawColumns removes a column and every mention of it: from all tables, and then from each that has it.
func dropRawColumns(s *script.Script) (out []*script.Script) {
	tables := declaredTables(s)
	for _, t := range slices.Backward(tables) {
		for _, column := range slices.Backward(t.columns) {
			out = append(out, withoutRawColumn(s, column, ""))
			if len(tables) > 1 {
				out = append(out, withoutRawColumn(s, column, t.name))
			}
		}
	}
	return out
}

// withoutUnusedRawColumns drops the columns that no index, job, condition or assignment names.
func withoutUnusedRawColumns(s *script.Script) *script.Script {
	var uses phrase
	for _, op := range s.Ops {
		p := statementOf(op)
		if in, ok := readInsertion(p); ok {
			p = in.tail
		} else if p.starts("select") {
			p = p[p.find("from"):]
		} else if createdTable(p) != "" {
			p = mapDefinitions(p, func(d definition) phrase {
				if d.kind == ofColumn && !d.phrase().has("primary", "unique") {
					return d.phrase()[1:]
				}
				return d.phrase()
			})
		}
		uses = append(uses, p...)
	}
	for _, t := range declaredTables(s) {
		if !slices.ContainsFunc(t.columns, uses.mentions) {
			t.columns = t.columns[min(len(t.columns), 1):]
		}
		for _, column := range t.columns {
			if !uses.mentions(column) {
				s = withoutRawColumn(s, column, "")
			}
		}
	}
	return s
}

// withoutRawColumn changes only the statements that name the table, unless that is "".
func withoutRawColumn(s *script.Script, column, table string) *script.Script {
	e, flattened := rawColumnRemoval{column, declaredTables(s)}, false
	out := mapPhrases(s, func(p phrase) phrase {
		switch {
		case table != "" && !p.mentions(table):
			return p
		case p.starts("insert", "replace", "update", "delete", "select"):
			return e.write(p)
		case createdTable(p) != "" && table != "" && createdTable(p) != table:
			return p
		case createdTable(p) != "" && p[p.find("partition by"):].mentions(column):
			flattened = true
		}
		return mapDefinitions(p, e.definition)
	})
	if flattened {
		return unpartitioned(out)
	}
	return out
}

type rawColumnRemoval struct {
	column string
	tables []declaredTable
}

func (e rawColumnRemoval) free(p phrase) bool { return !p.mentions(e.column) }

func (e rawColumnRemoval) definition(d definition) phrase {
	if d.kind == ofKey && !d.head.has("foreign", "check") {
		parts := kept(d.keyParts(), e.free)
		if parts == nil {
			return nil
		}
		// The index may bear its column's name.
		return d.withKeyParts(parts).keeping(e.free).phrase()
	}
	if !e.free(d.head) {
		return nil
	}
	if slices.ContainsFunc(d.attributes, func(a phrase) bool { return a.starts("generated", "as") && !e.free(a) }) {
		d = d.lacking("stored")
	}
	return d.keeping(e.free).phrase()
}

// write handles a query too.
func (e rawColumnRemoval) write(p phrase) phrase {
	lists := []string{"set", "on duplicate key update", "group by", "order by"}
	if in, ok := readInsertion(p); !ok {
		lists = append(lists, "select")
	} else if n := in.place(e.column, e.tables); n >= 0 {
		if in.columns != nil {
			in.columns = without(in.columns, n, n+1)
		}
		p = in.mapValues(n, func(phrase) phrase { return nil }).phrase()
	}
	for _, keyword := range lists {
		items := kept(p.clause(keyword).items(), e.free)
		switch {
		case e.free(p.clause(keyword)):
			continue
		case items == nil && keyword == "set":
			return nil
		case items == nil && keyword == "select":
			items = []phrase{readPhrase("*")}
		}
		p = p.withClause(keyword, joined(items, ","))
	}
	if where := p.clause("where"); !e.free(where) {
		terms, connective := where.terms()
		p = p.withClause("where", joined(kept(terms, e.free), connective))
	}
	return p
}
