package shrink

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

func withoutJobVariables(s *script.Script) *script.Script {
	texts := map[int]string{}
	for i, op := range s.Ops {
		if variables, statement := readOp(op); variables != nil {
			texts[i] = statement.String()
		}
	}
	return withTexts(s, texts)
}

// dropJobVariables takes away all of one job's variables, or one of them.
func dropJobVariables(s *script.Script) (out []*script.Script) {
	for i, op := range s.Ops {
		variables, statement := readOp(op)
		if variables == nil {
			continue
		}
		out = append(out, withTexts(s, map[int]string{i: statement.String()}))
		end := len(variables) - 1
		for _, fewer := range lessOne(variables[2:end].items()) {
			out = append(out, withTexts(s, map[int]string{i: slices.Concat(variables.replaced(2, end, joined(fewer, ",")), statement).String()}))
		}
	}
	return out
}

// plainerRaw lists a statement with one clause, keyword or item fewer.
func plainerRaw(p phrase) (out []phrase) {
	switch {
	case p.starts("insert", "replace", "update", "delete", "select"):
		return append(onOneTable(p), plainerRawWrites(p)...)
	case p.starts("set"):
		return withFewerItems(p, 1)
	case p.starts("drop table if exists"):
		out = withFewerItems(p, 4)
	case p.starts("drop table", "rename table", "analyze table"):
		out = withFewerItems(p, 2)
	}
	for _, condition := range [...]string{"if exists", "if not exists"} {
		if at := p.find(condition); at < len(p) {
			out = append(out, p.replaced(at, at+len(strings.Fields(condition)), nil))
		}
	}
	return append(out, plainerRawPartitionings(p)...)
}

// withFewerItems leaves out one item of the list that runs from a place to the end.
func withFewerItems(p phrase, start int) []phrase {
	return mapped(lessOne(p[start:].items()), func(fewer []phrase) phrase { return p.replaced(start, len(p), joined(fewer, ",")) })
}

func plainerRawWrites(p phrase) (out []phrase) {
	out = append(out, p.withClause("order by", nil).withClause("limit", nil))
	for _, keyword := range [...]string{"on duplicate key update", "limit", "order by", "having", "group by", "for update", "where"} {
		out = append(out, p.withClause(keyword, nil))
	}
	for i, t := range p {
		switch {
		case t.Is("use", "force", "ignore") && p[i+1:].starts("index (", "key ("):
			out = append(out, p.replaced(i, i+3, nil))
		case p[i:].starts("partition ("):
			out = append(out, p.replaced(i, i+2, nil))
		case t.Kind == sqlparse.Directive || t.Is("ignore", "distinct", "desc", "low_priority", "high_priority"):
			out = append(out, p.replaced(i, i+1, nil))
		}
	}
	lists := []string{"set", "on duplicate key update", "order by"}
	if p.starts("replace") {
		out = append(out, p.replaced(0, 1, readPhrase("INSERT")))
	} else if p.starts("select") {
		out, lists = append(out, p.withClause("select", readPhrase("*"))), append(lists, "select")
	}
	terms, connective := p.clause("where").terms()
	for _, fewer := range lessOne(terms) {
		out = append(out, p.withClause("where", joined(fewer, connective)))
	}
	for _, keyword := range lists {
		for _, fewer := range lessOne(p.clause(keyword).items()) {
			out = append(out, p.withClause(keyword, joined(fewer, ",")))
		}
	}
	return out
}

// onOneTable lists an UPDATE or a DELETE of several tables as one of each table alone.
func onOneTable(p phrase) (out []phrase) {
	start, verb := p.find("from")+1, readPhrase("DELETE FROM")
	if p.starts("update") {
		start = 1
		if p.starts("update ignore") {
			start = 2
		}
		verb = p[:start]
	}
	if !p.starts("update", "delete") || start > len(p) {
		return nil
	}
	end := start + p[start:].clauseLength()
	var tables, aliases phrase
	for i := start; i < end; i++ {
		if p[i].MayBeName() && (i == start || p[i-1].Is("join", ",")) {
			if tables = append(tables, p[i]); p[i+1:end].starts("as") && i+2 < end {
				i += 2
			}
			aliases = append(aliases, p[i])
		}
	}
	for n, table := range tables {
		alone := func(item phrase) bool {
			return !slices.ContainsFunc(without(aliases, n, n+1), func(other token) bool { return item.mentions(other.Text) })
		}
		terms, connective := p.clause("where").terms()
		rest := p[end:].withClause("set", joined(kept(p.clause("set").items(), alone), ",")).withClause("where", joined(kept(terms, alone), connective))
		if rest.has("set") == p.starts("update") {
			out = append(out, slices.Concat(verb, joined([]phrase{{table}}, ","), rest.deeply(unqualified)))
		}
	}
	return out
}

// unqualified makes t.a into a.
func unqualified(p phrase) phrase {
	for at := p.find("."); at > 0 && at+1 < len(p); at = p.find(".") {
		column := p[at+1]
		column.spaced, column.Start = p[at-1].spaced, p[at-1].Start
		p = p.replaced(at-1, at+2, phrase{column})
	}
	return p
}
