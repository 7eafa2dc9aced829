package shrink

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// rawBulkCuts is bulkCuts for SQL outside the subset.
func rawBulkCuts(s *script.Script) []*script.Script {
	if !hasRaw(s) {
		return nil
	}
	return []*script.Script{
		redefined(s, func(d definition) phrase {
			if d.kind == ofOptions {
				return nil
			}
			return d.lacking("comment").phrase()
		}),
		withoutJobVariables(s),
		redefined(s, func(d definition) phrase {
			if d.kind == ofKey && !d.changes && !d.head.has("primary") {
				return nil
			}
			return d.phrase()
		}),
		unpartitioned(s),
		withoutUnusedRawColumns(s),
		redefined(s, func(d definition) phrase {
			if d.kind == ofColumn {
				d = d.lacking("not", "null", "default", "on", "collate", "character", "charset", "check", "first", "after")
			}
			return d.phrase()
		}),
	}
}

// dropRawTables removes a table with its statements, and with the foreign keys that point to it.
func dropRawTables(s *script.Script) (out []*script.Script) {
	tables := declaredTables(s)
	for i := 0; len(tables) > 1 && i < len(tables); i++ {
		name := tables[i].name
		out = append(out, mapPhrases(s, func(p phrase) phrase {
			p = mapDefinitions(p, func(d definition) phrase {
				if d.head[d.head.find("references"):].mentions(name) {
					return nil
				}
				return d.phrase()
			})
			if p.mentions(name) {
				return nil
			}
			return p
		}))
	}
	return out
}

func unpartitioned(s *script.Script) *script.Script {
	changed := false
	out := mapPhrases(s, func(p phrase) phrase {
		if createdTable(p) != "" && p.has("partition by") {
			p, changed = p[:p.find("partition by")], true
		}
		return mapDefinitions(p, func(d definition) phrase { return d.lacking("global").phrase() })
	})
	if !changed {
		return s
	}
	return out
}

// dropRawTableParts removes partitioning, and one index, constraint or clause of an ALTER.
func dropRawTableParts(s *script.Script) []*script.Script {
	if !hasRaw(s) {
		return nil
	}
	out := []*script.Script{unpartitioned(s)}
	for _, op := range kept(s.Ops, isRaw) {
		all := definitionsOf(statementOf(op))
		for _, d := range all {
			if len(all) > 1 && (d.changes || d.kind == ofKey) {
				out = append(out, replacing(s, d, nil))
			}
		}
	}
	return out
}

// plainRawDefinitions takes away attributes, options and the parts of keys.
func plainRawDefinitions(s *script.Script) (out []*script.Script) {
	for _, d := range rawDefinitions(s) {
		if d.kind == ofColumn && d.phrase().has("auto_increment", "auto_random") {
			out = append(out, withExplicitIDs(s, d.column()))
		}
		variants := []phrase{d.head}
		for i := range d.attributes {
			variants = append(variants, slices.Concat(d.head, slices.Concat(without(d.attributes, i, i+1)...)))
		}
		if d.kind == ofKey {
			variants = append(variants, plainerKeys(d)...)
		}
		for _, v := range variants {
			out = append(out, replacing(s, d, v))
		}
	}
	return out
}

func plainerKeys(d definition) (out []phrase) {
	if d.head.has("check") {
		terms, connective := d.head[d.at].inner.terms()
		for _, fewer := range lessOne(terms) {
			out = append(out, d.withKeyParts([]phrase{joined(fewer, connective)}).phrase())
		}
		return out
	}
	if d.head.has("foreign") {
		return nil
	}
	for _, fewer := range lessOne(d.keyParts()) {
		out = append(out, d.withKeyParts(fewer).phrase())
	}
	out = append(out, d.withKeyParts(mapped(d.keyParts(), withoutPrefix)).phrase())
	if at := d.head.find("unique key", "unique index"); at < len(d.head) {
		out = append(out, d.phrase().replaced(at, at+1, nil))
	}
	return out
}

// withoutPrefix makes a part of a key the whole of its column, in ascending order.
func withoutPrefix(part phrase) phrase { return part[:min(len(part), 1)] }

// plainerRawPartitionings hashes by one column, or leaves out one partition.
func plainerRawPartitionings(p phrase) (out []phrase) {
	start := p.find("partition by")
	by := start + p[start:].find("(")
	if by == len(p) || !p.starts("create", "alter") {
		return nil
	}
	end := by + p[by:].find("update indexes")
	p[by].inner.deeply(func(inside phrase) phrase {
		for i, t := range inside {
			if t.MayBeName() && !inside[i+1:].starts("(") && !t.Is("div", "mod") {
				out = append(out, p.replaced(start, end, readPhrase("PARTITION BY HASH ("+t.spelling+") PARTITIONS 2")))
			}
		}
		return inside
	})
	if p[end-1].inner.starts("partition") {
		for _, fewer := range lessOne(p[end-1].inner.items()) {
			out = append(out, p.withInner(end-1, fewer))
		}
	}
	return out
}

// withStandardNames renames the tables and columns that a scenario declares. Raw SQL does not say which words name indexes.
func withStandardNames(s *script.Script) *script.Script {
	table, column, given := namer(lettered("tuvw")), namer(lettered("abcdefgh")), map[string]string{}
	for _, t := range declaredTables(s) {
		given[t.name] = table(t.name)
		for _, c := range t.columns {
			given[c] = column(c)
		}
	}
	rename := func(name string) string {
		if standard, ok := given[name]; ok {
			return standard
		}
		return name
	}
	texts := map[int]string{}
	for i, op := range s.Ops {
		if isRaw(op) {
			texts[i] = renamed(op.SQL.String(), given)
		}
	}
	return withTexts(rewritten(s, ast.Rewriter{Table: rename, Column: rename, Index: rename}), texts)
}

func renamed(text string, names map[string]string) string {
	p := readPhrase(text)
	if p == nil {
		return text
	}
	return p.deeply(func(p phrase) phrase {
		return mapped(p, func(t token) token {
			if name, ok := names[t.Text]; ok && t.MayBeName() {
				t.spelling = name
			}
			return t
		})
	}).String()
}
