package shrink

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

type definitionKind uint8

const (
	ofColumn definitionKind = iota
	ofKey                   // an index or a constraint
	ofOptions
	otherChange
)

// definition is an item of a CREATE TABLE, its options, a clause of an ALTER TABLE, or a CREATE INDEX.
type definition struct {
	kind definitionKind
	// changes says that it is not of a CREATE TABLE.
	changes bool
	head    phrase
	// at is the place in head of a column's name, which its type follows, or of a key's bracket.
	at         int
	attributes []phrase
}

func (d definition) phrase() phrase { return slices.Concat(d.head, slices.Concat(d.attributes...)) }

func (d definition) String() string { return d.phrase().String() }

// column returns the name of the column that d defines, or "".
func (d definition) column() string {
	if d.kind != ofColumn {
		return ""
	}
	return d.head[d.at].Text
}

// introduces reports whether d makes a column, and does not change one.
func (d definition) introduces() bool {
	return d.kind == ofColumn && (!d.changes || d.head.starts("add"))
}

func (d definition) keeping(keep func(attribute phrase) bool) definition {
	d.attributes = kept(d.attributes, keep)
	return d
}

func (d definition) lacking(keywords ...string) definition {
	return d.keeping(func(a phrase) bool { return !a.starts(keywords...) })
}

func (d definition) keyParts() []phrase { return d.head[d.at].inner.items() }

func (d definition) withKeyParts(parts []phrase) definition {
	d.head = d.head.withInner(d.at, parts)
	return d
}

func readDefinition(p phrase, changes bool) definition {
	d, defines := definition{kind: otherChange, changes: changes}, !changes || p.starts("add", "modify", "change", "create")
	if changes && defines {
		for d.at = 1; p[d.at:].starts("column", "if", "not", "exists"); {
			d.at++
		}
		if p.starts("change") {
			d.at = min(d.at+1, len(p))
		}
	}
	rest, headLength := p[d.at:], min(len(p), 2)
	switch {
	case !defines || rest.starts("partition"):
	case rest.starts("primary", "unique", "key", "index", "constraint", "foreign", "check", "fulltext", "spatial", "vector index", "columnar index"):
		if p.has("(") {
			d.kind, d.at = ofKey, p.find("(")
			headLength = d.at + 1
		}
	case len(rest) > 1 && rest[0].MayBeName() && rest[1].Kind == sqlparse.Word:
		d.kind, headLength = ofColumn, d.at+2
	}
	d.head, d.attributes = splitAttributes(p, headLength)
	return d
}

// splitAttributes cuts p before each word, from a place on, that begins an attribute or an option.
func splitAttributes(p phrase, from int) (head phrase, attributes []phrase) {
	end := len(p)
	for i := len(p) - 1; i >= from; i-- {
		begins := p[i].Kind == sqlparse.Directive || p[i].Is("not", "null", "default", "auto_increment", "auto_random", "primary", "unique", "comment",
			"collate", "character", "charset", "on", "generated", "as", "stored", "check", "unsigned", "zerofill", "first", "after", "placement",
			"clustered", "nonclustered", "global", "local", "visible", "invisible", "using", "where", "without", "update") ||
			p[i].Kind == sqlparse.Word && p[i+1:].starts("=") && !p[:i].has("where")
		if begins && (i == 0 || !p[i-1].Is("not", "default", "set", "always", "on", "is", "=", "placement", "character", "to")) {
			attributes, end = append(attributes, p[i:end]), i
		}
	}
	slices.Reverse(attributes)
	return p[:end], attributes
}

// createdTable returns the name of the table that p creates, or "".
func createdTable(p phrase) string {
	at := p.find("(", "like", "as", "select")
	if !p.starts("create table", "create temporary table", "create global temporary table") || !p[at-1].MayBeName() {
		return ""
	}
	return p[at-1].Text
}

// mapDefinitions rewrites each definition in a statement. It returns nothing if f leaves none.
func mapDefinitions(p phrase, f func(definition) phrase) phrase {
	each := func(list phrase, changes bool) phrase {
		return joined(mapped(list.items(), func(item phrase) phrase { return f(readDefinition(item, changes)) }), ",")
	}
	switch at := p.find("(", "like", "as", "select"); {
	case createdTable(p) != "" && p[at:].starts("("):
		items, end := each(p[at].inner, false), at+p[at:].find("partition by")
		if items == nil {
			return nil
		}
		options := definition{kind: ofOptions}
		options.head, options.attributes = splitAttributes(p[at+1:end], 0)
		return p.withInner(at, []phrase{items}).replaced(at+1, end, f(options))
	case p.starts("alter table") && len(p) > 3:
		clauses := each(p[3:], true)
		if clauses == nil {
			return nil
		}
		return p.replaced(3, len(p), clauses)
	case p.starts("create index", "create unique index"):
		return f(readDefinition(p, true))
	}
	return p
}

func definitionsOf(p phrase) (all []definition) {
	mapDefinitions(p, func(d definition) phrase {
		all = append(all, d)
		return d.phrase()
	})
	return all
}

func redefined(s *script.Script, f func(definition) phrase) *script.Script {
	return mapPhrases(s, func(p phrase) phrase { return mapDefinitions(p, f) })
}

// replacing changes a definition wherever it stands, since tables that are exchanged must stay alike.
func replacing(s *script.Script, old definition, with phrase) *script.Script {
	text := old.String()
	return redefined(s, func(d definition) phrase {
		if d.String() == text {
			return with
		}
		return d.phrase()
	})
}

// rawDefinitions returns the definitions in raw statements.
func rawDefinitions(s *script.Script) (all []definition) {
	for _, op := range kept(s.Ops, isRaw) {
		all = append(all, definitionsOf(statementOf(op))...)
	}
	return all
}

// declaredTable is a table that a scenario creates, with the columns that it has at first and then gains.
type declaredTable struct {
	name    string
	columns []string
}

func declaredTables(s *script.Script) (tables []declaredTable) {
	for _, op := range s.Ops {
		p := statementOf(op)
		added := mapped(kept(definitionsOf(p), definition.introduces), definition.column)
		if name := createdTable(p); name != "" {
			tables = append(tables, declaredTable{name, added})
		} else if i := slices.IndexFunc(tables, func(t declaredTable) bool { return added != nil && p[2].names(t.name) }); i >= 0 {
			tables[i].columns = append(tables[i].columns, added...)
		}
	}
	return tables
}
