package sqlfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

var errReachesOut = errors.New("it may reach beyond ddlfuzz's own database, as with a sequence, a variable, a file or a second statement")

// Definition returns what a server's SHOW CREATE TABLE gave, as one confined statement.
func Definition(create string) (string, error) {
	statements, err := split("SHOW CREATE TABLE", create)
	statements = slices.DeleteFunc(statements, func(p part) bool { return p.unused != "" })
	if err != nil || len(statements) != 1 {
		return "", errors.Join(errors.New("the server's definition is not one statement"), err)
	}
	s, err := newReader().confine(statements[0].Statement)
	return s.Text, err
}

// confine returns a statement that stays in whichever database it is run in.
func (r *reader) confine(s Statement) (Statement, error) {
	switch {
	case len(s.Text) > maxStatementBytes:
		return s, fmt.Errorf("it is longer than the limit of %d KiB", maxStatementBytes>>10)
	case !utf8.ValidString(s.Text):
		return s, errors.New("it is not in UTF-8; save the file in that encoding")
	}
	all := s.Words()
	for i, w := range all {
		if w.Kind == sqlparse.Word && strings.HasSuffix(w.Text, "$") && all[i+1:].Starts("{") {
			return s, errors.New("it has a placeholder, ${…}; write the value in its place")
		}
		if w.Kind == sqlparse.Text && w.Text[0] == '"' && i > 0 && all[i-1].Is("table", "exists", "references") {
			return s, errors.New("it has a name in double quotes; use backquotes, or dump it without ANSI_QUOTES")
		}
		if w.Kind == sqlparse.Symbol && w.Text[0] >= utf8.RuneSelf {
			return s, fmt.Errorf("it has the character %s outside quotes; a word processor may have put that in", w.Text)
		}
		if w.Kind == sqlparse.Symbol && w.Text[0] < ' ' {
			return s, fmt.Errorf("it has the control character %q outside quotes; a terminal may have put that in", w.Text)
		}
		if w.Kind == sqlparse.Backquoted && strings.Contains(w.Text, "\n") {
			return s, errors.New("a name in backquotes goes on past the end of its line")
		}
	}
	if strings.Contains(s.Text, "\u00a0") { // elsewhere it has become a plain one
		r.note(s, "a no-break space within quotes is kept as it is; a web page may have put it in")
	}
	s, err := r.move(s)
	if err != nil {
		return s, err
	}
	if s.Words().IsDDL() {
		s.Text = r.withoutOuterOptions(s)
	}
	if !confined(s.Text) {
		// A column may be called ttl or cache. In backquotes, such a word can be nothing but a name.
		s.Text = Rewrite(s.Text, func(l words.List, at int) (int, string) {
			if w := l[at]; w.Kind == sqlparse.Word && !confined("SELECT "+w.Text) {
				return 1, Quote(s.Text[w.Start:w.End])
			}
			return 0, ""
		})
	}
	if !confined(s.Text) || hasComment(s.Text) || !words.Confined(s.SQL()) && isRaw(s.SQL()) {
		return s, errReachesOut
	}
	return s, nil
}

func confined(text string) bool { return words.Confined(&ast.Raw{Text: text}) }

func isRaw(s ast.Statement) bool {
	_, raw := s.(*ast.Raw)
	return raw
}

// hasComment finds a comment that was formed of symbols which stood apart.
func hasComment(text string) bool {
	for text != "" {
		kind, piece := sqlparse.Scan(text)
		if kind == sqlparse.Comment || kind == sqlparse.Directive {
			return true
		}
		text = text[len(piece):]
	}
	return false
}

// withoutOuterOptions drops the options that act on the cluster or on its files, or that delete rows by the clock.
func (r *reader) withoutOuterOptions(s Statement) string {
	all := s.Words()
	options := len(all)
	if _, _, after := all.Around(); all.Starts("create table") {
		options -= len(after)
	}
	var dropped []string
	text := Rewrite(s.Text, func(l words.List, at int) (int, string) {
		name, value := 1, 1
		switch rest := l[at:]; {
		case rest.Starts("row_format compact", "row_format = compact"): // TiDB has one row format, and a statement named COMPACT
			return rest.Index("compact") + 1, "ROW_FORMAT = DEFAULT"
		case rest.Starts("placement policy", "data directory"), at >= options && rest.Starts("index directory"):
			name = 2
		case at >= options && rest.Starts("ttl_enable", "ttl_job_interval", "affinity"):
		case at >= options && rest.Starts("ttl") && rest[:min(len(rest), 5)].Has("+ interval"):
			value = 5 // COLUMN + INTERVAL N UNIT
		default:
			return 0, ""
		}
		dropped = append(dropped, strings.ToUpper(s.Text[l[at].Start:l[at+name-1].End]))
		if l.Skip(at + name).Starts("=") {
			name++
		}
		if l.Skip(at+name+value).Starts(",") && at >= options && !l[:at].Has("partition by") {
			value++
		}
		return name + value, ""
	})
	if slices.Sort(dropped); len(dropped) > 0 {
		r.note(s, "left out of the definition: %s", strings.Join(slices.Compact(dropped), ", "))
	}
	return text
}

// outerClauses counts the clauses of an ALTER TABLE that act on the cluster and not on the table's rows, and all its clauses.
func outerClauses(l words.List) (outer, all int) {
	if !l.Starts("alter table") {
		return 0, 1
	}
	for _, clause := range l.Skip(2 + max(2*len(dottedName(l[2:]))-1, 0)).Items() {
		if clause.Starts("partition") && !clause.Starts("partition by") {
			clause = clause.Skip(2)
		}
		if all++; clause.Starts("placement policy", "ttl", "ttl_enable", "ttl_job_interval", "remove ttl", "set tiflash", "attributes", "affinity",
			"compact", "cache", "nocache", "read only", "read write") {
			outer++
		}
	}
	return outer, all
}
