// Package ast is the tree of the SQL subset that ddlfuzz understands. Each node
// prints and rewrites itself. What a statement means is decided twice, by the
// simulator and by the row model, which share no evaluation code.
//
// Trees are immutable once built, so scenarios share them freely. Identifiers
// are held in lower case.
package ast

import (
	"strings"
	"unicode"
)

// Statement is one SQL statement. String gives its canonical text in TiDB's dialect.
type Statement interface {
	String() string
	rewrite(r *Rewriter) Statement
}

// onTable is a statement that acts on a table.
type onTable interface{ table() string }

// Table returns the table that s acts on, or "".
func Table(s Statement) string {
	if s, ok := s.(onTable); ok {
		return s.table()
	}
	return ""
}

// Tables returns the tables that s names, its own first. It knows none for a Raw statement.
func Tables(s Statement) []string {
	switch s := s.(type) {
	case *RenameTable:
		return []string{s.Table, s.To}
	case *AlterTable:
		if x, ok := s.Changes[0].(ExchangePartition); ok {
			return []string{s.Table, x.With}
		}
	}
	if t := Table(s); t != "" {
		return []string{t}
	}
	return nil
}

// IsDDL reports whether s is a schema change of the subset.
func IsDDL(s Statement) bool {
	switch s.(type) {
	case *CreateTable, *DropTable, *TruncateTable, *RenameTable, *AlterTable, *Reindex:
		return true
	}
	return false
}

// IsWrite reports whether s is an INSERT, REPLACE, UPDATE or DELETE.
func IsWrite(s Statement) bool {
	switch s.(type) {
	case *Insert, *Update, *Delete:
		return true
	}
	return false
}

// IsDML reports whether s is a write or a SELECT.
func IsDML(s Statement) bool {
	_, reads := s.(*Select)
	return reads || IsWrite(s)
}

// Raw is a statement outside the subset. It goes to a real server as it stands.
type Raw struct {
	Text string
	Why  string // what the parser did not understand
}

func (s *Raw) String() string              { return s.Text }
func (s *Raw) rewrite(*Rewriter) Statement { return s }

// Verb returns the statement's first word, in upper case.
func (s *Raw) Verb() string {
	text := strings.TrimLeft(s.Text, "( \t\n")
	if end := strings.IndexFunc(text, func(r rune) bool { return !unicode.IsLetter(r) }); end >= 0 {
		text = text[:end]
	}
	return strings.ToUpper(text)
}
