// Package outline reads a raw statement part by part. Each part that is in the subset becomes its
// tree, and each other becomes something opaque, so that what the subset lacks costs only that part.
//
// An outline is for the row model. The server always gets the statement as it was written.
package outline

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// Outline is what can be said of a statement.
type Outline struct {
	// Statement is still an *ast.Raw if some part may do anything.
	Statement ast.Statement
	// Obstacles names each part that is outside the subset, in the order of the text.
	Obstacles []string
	// Tentative: the server may make more of the definition than Statement says, such as an index for a foreign key.
	Tentative bool
	// Conditional: it has IF [NOT] EXISTS, and so may succeed and do nothing.
	Conditional bool
	// OrderedBy holds the columns of an ORDER BY, which Statement lacks.
	OrderedBy []string
}

// Of returns the outline of any statement, less a job's variables.
func Of(s ast.Statement) Outline {
	raw, ok := s.(*ast.Raw)
	if !ok {
		return Outline{Statement: s}
	}
	assignments, text := words.JobVariables(raw)
	if assignments != "" {
		return Of(sqlparse.Statement(text))
	}
	r := &reader{}
	r.text = r.unwrap(text)
	if r.Statement = r.statement(words.Split(r.text)); r.Statement == nil || r.failed {
		// The grammar names the first obstacle, which need not be one of those.
		if !slices.ContainsFunc(r.Obstacles, func(o string) bool { return strings.HasPrefix(raw.Why, o) }) && (!r.failed || raw.Verb() == "SELECT") {
			r.note("%s", raw.Why)
		}
		return Outline{Statement: raw, Obstacles: r.Obstacles}
	}
	return r.Outline
}

// reader reads one statement. After a part that it cannot stand in for, it goes on to name the other obstacles.
type reader struct {
	Outline
	text   string
	failed bool
}

func (r *reader) statement(l words.List) ast.Statement {
	switch {
	case slices.ContainsFunc(l, func(w words.Word) bool { return w.Kind == sqlparse.Unclosed || w.Is(";") }):
		return nil
	case l.Starts("create table"):
		return r.createTable(l[2:])
	case l.Starts("alter table"):
		return r.alterTable(l[2:])
	case l.Starts("create index", "create unique index"):
		return r.createIndex(l[1:])
	case l.Starts("drop table", "drop index"):
		return r.parse(r.source(l[:2]) + " " + r.source(r.unconditional(l[2:])))
	case l.Starts("insert", "replace", "update", "delete", "select"):
		return r.rows(l)
	}
	return nil
}

func (r *reader) note(format string, args ...any) {
	if obstacle := fmt.Sprintf(format, args...); !slices.Contains(r.Obstacles, obstacle) {
		r.Obstacles = append(r.Obstacles, obstacle)
	}
}

// fail notes a part that may do anything.
func (r *reader) fail(l words.List) {
	r.failed = true
	r.note("the subset does not have %q", r.excerpt(l))
}

// source returns the text from the first of the words to the last.
func (r *reader) source(l words.List) string {
	if len(l) == 0 {
		return ""
	}
	return r.text[l[0].Start:l[len(l)-1].End]
}

func (r *reader) excerpt(l words.List) string {
	const most = 60
	text := strings.Join(strings.Fields(r.source(l)), " ")
	if len(text) > most {
		return strings.ToValidUTF8(text[:most], "") + "…"
	}
	return text
}

// parse returns a statement of the subset, or fails and returns nil.
func (r *reader) parse(text string) ast.Statement {
	s := sqlparse.Statement(text)
	if raw, ok := s.(*ast.Raw); ok {
		r.failed = true
		r.note("%s", raw.Why)
		return nil
	}
	return s
}

// unconditional drops IF [NOT] EXISTS from the start of l.
func (r *reader) unconditional(l words.List) words.List {
	if !l.Starts("if exists", "if not exists") {
		return l
	}
	r.Conditional, r.Tentative = true, true
	return l[l.Index("exists")+1:]
}

// executed matches the opening of a comment whose inside TiDB runs, and harmless a hint that only chooses a plan.
var (
	executed = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^/\*(!\d*|T! |T!\[(auto_rand|auto_rand_base|auto_id_cache|clustered_index|global_index|placement|pre_split|ttl)\])`)
	})
	harmless = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^/\*\+([\s,]*(use|force|ignore|order|no_order)_index(_merge)?\s*\([^()]*\))*\s*\*/`)
	})
)

// unwrap returns text with its executable comments opened, and with no hints.
func (r *reader) unwrap(text string) string {
	var out strings.Builder
	for inside := false; text != ""; {
		kind, piece := sqlparse.Scan(text)
		kept := piece
		switch {
		case inside && strings.HasPrefix(text, "*/"):
			piece, kept, inside = "*/", " ", false
		case kind != sqlparse.Directive:
		case executed().MatchString(text):
			piece, kept, inside = executed().FindString(text), " ", true
		case harmless().MatchString(text):
			piece, kept = harmless().FindString(text), " "
			r.note("a hint is outside the subset")
		default:
			r.failed = true
			r.note("hints and executable comments are outside the subset")
		}
		out.WriteString(kept)
		text = text[len(piece):]
	}
	return out.String()
}
