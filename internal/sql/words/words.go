// Package words reads any statement as a list of words, with no grammar. It is how ddlfuzz
// learns what SQL outside the subset mentions, without knowing what it means.
package words

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

// Word is a keyword, a name, a constant, a variable or a symbol.
type Word struct {
	Kind sqlparse.Kind
	// Text is in lower case, and a name has lost its backquotes. A string is as it was written.
	Text string
	// Start and End are its place in the statement, in bytes.
	Start, End int
}

// List is the words of a statement, less its spaces and comments.
type List []Word

// Of returns the words of a statement, which may be nil.
func Of(s ast.Statement) List {
	if s == nil {
		return nil
	}
	return Split(s.String())
}

// Split returns the words of any text.
func Split(text string) List {
	var list List
	for at := 0; at < len(text); {
		kind, piece := sqlparse.Scan(text[at:])
		word := Word{Kind: kind, Text: piece, Start: at, End: at + len(piece)}
		at = word.End
		switch kind {
		case sqlparse.Space, sqlparse.Newline, sqlparse.Comment:
			continue
		case sqlparse.Backquoted:
			word.Text = strings.ToLower(strings.ReplaceAll(piece[1:len(piece)-1], "``", "`"))
		case sqlparse.Word, sqlparse.Variable:
			word.Text = strings.ToLower(piece)
		default:
		}
		list = append(list, word)
	}
	return list
}

// Is reports whether w is one of these lower-case keywords or symbols.
func (w Word) Is(keywords ...string) bool {
	return (w.Kind == sqlparse.Word || w.Kind == sqlparse.Symbol) && slices.Contains(keywords, w.Text)
}

// MayBeName reports whether w may name a table, a column or an index.
func (w Word) MayBeName() bool { return w.Kind == sqlparse.Word || w.Kind == sqlparse.Backquoted }

// Index returns where a phrase first stands, or -1. A phrase is lower-case keywords or symbols with spaces between.
func (l List) Index(phrase string) int {
	for i := range l {
		if l[i:].Starts(phrase) {
			return i
		}
	}
	return -1
}

// Starts reports whether l begins with one of the phrases.
func (l List) Starts(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool {
		for _, w := range l {
			first, rest, more := strings.Cut(phrase, " ")
			if !w.Is(first) {
				return false
			}
			if phrase = rest; !more {
				return true
			}
		}
		return false
	})
}

// Has reports whether l has one of the phrases.
func (l List) Has(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return l.Index(phrase) >= 0 })
}

// Mentions reports whether a word of l may be one of these lower-case names.
func (l List) Mentions(names ...string) bool {
	return slices.ContainsFunc(l, func(w Word) bool { return w.MayBeName() && slices.Contains(names, w.Text) })
}

// Volatile reports whether l asks for the clock, a random value, a sequence or a fact about its connection.
func (l List) Volatile() bool {
	return l.Has("current_timestamp", "current_date", "current_time", "localtime", "localtimestamp", "utc_timestamp", "utc_date", "utc_time",
		"now (", "sysdate (", "curdate (", "curtime (", "unix_timestamp ( )", "rand (", "random_bytes (", "uuid (", "uuid_short (", "uuid_v4 (", "uuid_v7 (",
		"nextval (", "next value", "lastval (", "last_insert_id (", "row_count (", "found_rows (", "connection_id (", "database (", "schema (",
		"tidb_current_tso (", "sleep (", "_tidb_rowid", "_tidb_commit_ts", "tablesample", "as of")
}
