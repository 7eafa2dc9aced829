package course

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// Scope is the tables that a submitted statement involves, which decide the order of jobs.
type Scope struct {
	// Changes holds the tables that it changes, its own first, and Refers those that must stand still meanwhile.
	Changes, Refers []string
	// Creates: it makes its table, so there is none to hold it by.
	Creates bool
	// InTurn: it makes a job for each table, and each enters the queue only when the one before has ended.
	InTurn bool
	// Unknown: it may involve any table.
	Unknown bool
}

// ScopeOf returns the scope of a statement. That of raw SQL is read from its words.
func ScopeOf(s ast.Statement) Scope {
	if _, raw := s.(*ast.Raw); !raw {
		_, creates := s.(*ast.CreateTable)
		return Scope{Changes: ast.Tables(s), Creates: creates}
	}
	_, text := words.JobVariables(s)
	l := words.Split(text)
	scope := Scope{Refers: namesAfter(l, "references")}
	switch {
	case !words.Confined(s) || l.Has("temporary table"):
	case l.Starts("analyze"):
		return Scope{} // it makes no job
	case l.Starts("create table"):
		scope.Changes, scope.Creates = namesAfter(l, "create table"), true
		if at := l.Index("like"); at >= 0 && at >= len(l)-3 {
			scope.Refers = namesAfter(l, "like")
		}
	case l.Starts("create index", "create unique index", "drop index"):
		scope.Changes = firstName(l[l.Index("on")+1:])
	case l.Starts("alter table"):
		scope.Changes = slices.Concat(firstName(l[2:]), namesAfter(l, "with table"), newName(l))
	case l.Starts("truncate"):
		scope.Changes = firstName(l[1:])
	case l.Starts("drop", "rename"):
		for _, item := range l[2:].Items() {
			scope.Changes = slices.Concat(scope.Changes, firstName(item), namesAfter(item, "to"))
		}
		scope.InTurn = l.Starts("drop") && len(scope.Changes) > 1
	}
	if len(scope.Changes) == 0 {
		return Scope{Unknown: true}
	}
	return scope
}

// Delays reports whether a job that is submitted later waits for this one.
func (s Scope) Delays(later Scope) bool {
	changes := s.Changes
	if s.InTurn {
		changes = changes[:1]
	}
	// A new table's job is sent only when it is moved, so it keeps no other table still.
	return s.Unknown || later.Unknown || overlap(changes, later.Changes) || overlap(changes, later.Refers) || !s.Creates && overlap(s.Refers, later.Changes)
}

func overlap(a, b []string) bool {
	return slices.ContainsFunc(a, func(name string) bool { return slices.Contains(b, name) })
}

// firstName returns the name with which l begins, if any, past the reserved words that may stand before one.
func firstName(l words.List) []string {
	for l.Starts("table", "if", "not", "exists", "to", "as", "=") {
		l = l[1:]
	}
	if len(l) == 0 || !l[0].MayBeName() {
		return nil
	}
	return []string{l[0].Text}
}

// namesAfter returns the name that follows each occurrence of a phrase.
func namesAfter(l words.List, phrase string) (names []string) {
	for at := l.Index(phrase); at >= 0; at = l.Index(phrase) {
		l = l[at+len(words.Split(phrase)):]
		names = append(names, firstName(l)...)
	}
	return names
}

// newName returns the name that an ALTER gives its table, if any.
func newName(l words.List) []string {
	for i := range l {
		if l[i].Is("rename") && !l[i+1:].Starts("column", "index", "key") {
			return firstName(l[i+1:])
		}
	}
	return nil
}
