package shrink

import (
	"slices"
	"strconv"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

func hasRaw(s *script.Script) bool { return s.Needs().Has(feature.RawSQL) }

func isRaw(op script.Op) bool {
	_, raw := op.SQL.(*ast.Raw)
	return raw
}

// readOp returns a line's statement, and the "SET STATEMENT … FOR" before it.
func readOp(op script.Op) (variables, statement phrase) {
	if op.SQL == nil {
		return nil, nil
	}
	p := readPhrase(op.SQL.String())
	if p.starts("set statement") && p.has("for") {
		return p[:p.find("for")+1], p[p.find("for")+1:]
	}
	return nil, p
}

func statementOf(op script.Op) phrase {
	_, statement := readOp(op)
	return statement
}

// mapPhrases rewrites each statement, within the subset or not. A line goes if f returns nothing.
func mapPhrases(s *script.Script, f func(phrase) phrase) *script.Script {
	texts := map[int]string{}
	for i, op := range s.Ops {
		variables, statement := readOp(op)
		if len(statement) == 0 {
			continue
		}
		if changed := f(statement); len(changed) == 0 {
			texts[i] = ""
		} else if changed.String() != statement.String() {
			texts[i] = slices.Concat(variables, changed).String()
		}
	}
	return withTexts(s, texts)
}

// eachRaw lists the scenarios that differ from s in one raw statement.
func eachRaw(variants func(phrase) []phrase) pass {
	return func(s *script.Script) (out []*script.Script) {
		for i, op := range s.Ops {
			if !isRaw(op) {
				continue
			}
			variables, statement := readOp(op)
			for _, v := range variants(statement) {
				out = append(out, withTexts(s, map[int]string{i: slices.Concat(variables, v).String()}))
			}
		}
		return out
	}
}

// withTexts gives some lines new SQL, which may have fallen within the subset, and drops those
// whose text is empty. It returns s if no file could hold the result.
func withTexts(s *script.Script, texts map[int]string) *script.Script {
	out, dropped := edited(s, func(c *script.Script) { c.Ops = nil }), []int(nil)
	for i, op := range s.Ops {
		switch text, changed := texts[i]; {
		case !changed:
		case text == "":
			dropped = append(dropped, len(out.Ops))
		default:
			if op.SQL = sqlparse.Statement(text); op.Verb == script.Exec && ast.IsDDL(op.SQL) {
				// A client may change the schema only in raw SQL.
				job := unusedJob(s, out)
				out.Ops = append(out.Ops, script.Op{Verb: script.Submit, Job: job, Node: op.Node, SQL: op.SQL})
				op = script.Op{Verb: script.Advance, Job: job, Phase: script.Done}
			}
		}
		out.Ops = append(out.Ops, op)
	}
	if out = dropAt(out, dropped...); out.Validate() != nil {
		return s
	}
	return out
}

func unusedJob(a, b *script.Script) string {
	for n := 1; ; n++ {
		job := "j" + strconv.Itoa(n)
		if !slices.ContainsFunc(slices.Concat(a.Ops, b.Ops), func(op script.Op) bool { return op.Job == job }) {
			return job
		}
	}
}
