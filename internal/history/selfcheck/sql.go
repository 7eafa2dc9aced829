package selfcheck

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// Words returns the words of a statement, which may be nil, less the variables of its own session.
func Words(s ast.Statement) words.List {
	if s == nil {
		return nil
	}
	_, text := words.JobVariables(s)
	return words.Split(text)
}

// IsDDL reports whether a statement changes the schema.
func IsDDL(l words.List) bool { return l.Starts("alter", "create", "drop", "rename", "truncate") }

// RemovesRows reports whether a schema change is meant to remove or swap rows.
func RemovesRows(l words.List) bool {
	return l.Has("truncate", "drop table", "drop tables", "drop partition", "exchange partition", "first partition")
}

func isWrite(l words.List) bool {
	return l.Starts("insert", "replace", "update", "delete", "load", "import", "batch", "execute") ||
		l.Starts("with") && l.Has("update", "delete")
}

func isRead(l words.List) bool { return l.Starts("select", "( select", "with", "table") && !isWrite(l) }

// onlyReports holds for the statements that neither read nor write rows, and leave their session as it was.
func onlyReports(l words.List) bool {
	return l.Starts("show", "admin", "desc", "describe", "explain") && !l.Has("analyze")
}

// converts reports whether a schema change may compute new values from those in the rows.
func converts(l words.List) bool {
	return l.Has("modify", "change", "convert", "as (", "( (", ", (", "where", "check (") ||
		l.Has("add") && l.Has("primary key") // its columns become NOT NULL, so a lenient write stores a zero for a NULL
}

// constrains reports whether a schema change may bring in, or take out, a rule that writes must meet.
func constrains(l words.List) bool {
	return converts(l) || l.Has("unique", "primary", "drop index", "drop key", "drop column", "constraint", "check", "foreign key", "partition", "partitioning", "reindex")
}

// copesWithConflicts reports whether a write does something other than fail when a row meets a rule.
func copesWithConflicts(l words.List) bool {
	return l.Starts("replace", "insert ignore", "update ignore", "delete ignore") || l.Has("ignore into", "on duplicate")
}

// sets reports whether a statement assigns one of these variables for its session, or for all.
func sets(l words.List, variables ...string) bool {
	if len(l) > 0 && l[0].Kind == sqlparse.Directive { // as in a dump's header
		l = l[max(l.Index("set"), 0):]
	}
	return l.Starts("set") && namesVariable(l, variables)
}

// runsUnder reports whether a statement assigns one of these variables, be it only for itself.
func runsUnder(l words.List, variables ...string) bool {
	return sets(l, variables...) || l.Has("set_var (") && namesVariable(l, variables)
}

func namesVariable(l words.List, variables []string) bool {
	return slices.ContainsFunc(l, func(w words.Word) bool {
		return slices.ContainsFunc(variables, func(v string) bool {
			return slices.Contains([]string{v, "@@" + v, "@@session." + v, "@@global." + v}, w.Text)
		})
	})
}

// isTransient reports whether an error comes from timing, so that the same statement may succeed if it is sent again.
func isTransient(e *trace.Error) bool {
	const noWait, notRetried trace.Code = 3572, 8022
	return e != nil && (endsTransaction(e) || e.Environmental() || e.LostLocks() || slices.Contains([]trace.Code{
		trace.LockTimeout, trace.Interrupted, trace.SchemaExpired, trace.SchemaChanged, trace.ReplanFailed, trace.ResolveTimeout, trace.WriteConflict,
		trace.ConnectionLost, noWait, notRetried,
	}, e.Code))
}

func endsTransaction(e *trace.Error) bool {
	const lazyCheckFailed trace.Code = 8147
	return e != nil && (e.Code == trace.Deadlock || e.Code == lazyCheckFailed)
}

// isAboutRows reports whether an error says that a row breaks a rule, or does not fit a type.
func isAboutRows(e *trace.Error) bool {
	const nullInLoad, noParent, checkFailed, badJSON trace.Code = 1263, 1452, 3819, 3140
	return slices.Contains([]trace.Code{
		trace.NullRefused, trace.DuplicateKey, trace.NullInColumn, trace.OutOfRange, trace.Truncated, trace.BadValue, trace.BadInteger, trace.TooLong,
		trace.NoPartition, trace.Overflow, trace.RowNotInPartition, nullInLoad, noParent, checkFailed, badJSON,
	}, e.Code)
}
