package model

import (
	"maps"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// impact is how much a statement that the model does not follow may change.
type impact uint8

const (
	affectsNothing impact = iota
	affectsSavepoints
	affectsRows   // of the tables that it names
	affectsTxn    // it may end one
	affectsSchema // of the tables that it names, and commits the open transaction
	affectsSession
	affectsAll
)

func impactOf(s ast.Statement) impact {
	raw, ok := s.(*ast.Raw)
	switch {
	case ast.IsDDL(s):
		return affectsSchema
	case ast.IsWrite(s):
		return affectsRows
	case !ok:
		return affectsSession
	}
	_, text := words.JobVariables(raw)
	l := words.Split(text)
	for l.Starts("(") {
		l = l[1:]
	}
	writes := slices.ContainsFunc(l.Cut(func(at int) bool { return !l[at-1].Is("for") }), func(part words.List) bool {
		return part.Starts("insert", "replace", "update", "delete")
	})
	switch {
	case l.Starts("savepoint", "release savepoint", "rollback to", "rollback work to"):
		return affectsSavepoints
	case l.Starts("insert", "replace", "update", "delete"), writes && l.Starts("with", "explain analyze", "desc analyze", "describe analyze"):
		return affectsRows
	case l.Starts("explain analyze execute", "desc analyze execute", "describe analyze execute"):
		return affectsSession
	case l.Starts("select", "table", "with", "do", "show", "explain", "desc", "describe", "analyze", "admin check", "admin show"):
		return affectsNothing
	case l.Starts("admin", "split", "flush"):
		return affectsTxn
	case l.Starts("drop prepare"):
		return affectsSession
	case l.Starts("create temporary", "flashback", "recover"), len(l) > 1 && l[1].Is("database", "schema"):
		return affectsAll // a temporary table hides one of the same name from its own client alone
	case l.Starts("create", "alter", "drop", "rename", "truncate"):
		return affectsSchema
	case l.Starts("set", "begin", "start", "commit", "rollback", "prepare", "execute", "deallocate"):
		return affectsSession
	}
	return affectsAll
}

// such returns the names for which keep is true, in order.
func (n names) such(keep func(name string) bool) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(n)), func(name string) bool { return !keep(name) })
}

// in returns the tables that a statement names. For raw SQL, any word may be a name.
func (n names) in(s ast.Statement) []string {
	if _, raw := s.(*ast.Raw); !raw {
		return ast.Tables(s)
	}
	l := words.Of(s)
	return n.such(func(name string) bool { return l.Mentions(name) })
}

// writtenBy returns the tables that a raw write may change. An insert names its one table before its rows.
func (n names) writtenBy(s ast.Statement) []string {
	l := words.Of(s)
	// A hint before the table has brackets of its own.
	named := slices.IndexFunc(l, func(w words.Word) bool { return w.MayBeName() && n[w.Text] != nil })
	hinted := slices.ContainsFunc(l[:max(named, 0)], func(w words.Word) bool { return w.Kind == sqlparse.Directive })
	if end := slices.IndexFunc(l, func(w words.Word) bool { return w.Is("select", "(", "values", "set") }); end > 0 && !hinted && l.Starts("insert", "replace") {
		l = l[:end]
	}
	return n.such(func(name string) bool { return l.Mentions(name) })
}

// mayName reports whether a schema change may be about the table.
func mayName(s ast.Statement, table string) bool {
	if ast.IsDDL(s) {
		return slices.Contains(ast.Tables(s), table)
	}
	return impactOf(s) > affectsSchema || words.Of(s).Mentions(table)
}
