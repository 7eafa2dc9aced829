package words

import (
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

// Confined reports whether a statement is sure to stay within its session and that session's
// database, in what it reads and in what it changes. Any doubt is a no.
func Confined(s ast.Statement) bool {
	assignments, statement := JobVariables(s)
	return (assignments == "" || Split("SET "+assignments).confined()) && Split(statement).confined()
}

// EnablesChecks reports whether l turns on TiDB's CHECK constraints, and does nothing else.
func (l List) EnablesChecks() bool {
	const variable = "tidb_enable_check_constraint"
	switch {
	case len(l) == 5 && l.Starts("set global "+variable+" ="):
	case len(l) == 4 && l.Starts("set") && l[1].Text == "@@global."+variable && l[2].Is("="):
	default:
		return false
	}
	return slices.Contains([]string{"on", "1", "true", "'on'"}, strings.ToLower(l[len(l)-1].Text))
}

// NeedsChecks reports whether TiDB ignores a part of l unless CHECK constraints are on.
func (l List) NeedsChecks() bool { return l.Has("check (", "alter check", "alter constraint") }

// IsDML reports whether l is a query or a write.
func (l List) IsDML() bool {
	return l.Starts("select", "insert", "replace", "update", "delete", "with", "(")
}

// IsDDL reports whether l may be a schema change.
func (l List) IsDDL() bool {
	return l.Starts("create", "alter", "drop", "rename", "truncate", "recover", "flashback")
}

func (l List) confined() bool {
	if slices.ContainsFunc(l, Word.reachesOut) || l.Has(farReaching...) {
		return false
	}
	switch {
	case l.IsDML():
		return !l.qualifiesTable()
	case l.Starts("explain", "desc", "describe"):
		at := slices.IndexFunc(l, func(w Word) bool { return w.Is("select", "insert", "replace", "update", "delete", "with") })
		return at > 0 && !l[:at].qualifies() && !l[at:].qualifiesTable() && !l.Has("explore")
	case l.qualifies():
		return false
	case l.Starts("set"):
		return l.setsOwnSession()
	case l.Starts("prepare"):
		return len(l) == 4 && l[3].Kind == sqlparse.Text && preparedBody(l[3].Text).IsDML() && preparedBody(l[3].Text).confined()
	case l.Starts("show"):
		return l.Starts("show create table", "show warnings", "show errors") ||
			l.Starts("show index from", "show indexes from", "show keys from", "show columns from") && len(l) == 4 ||
			l.Starts("show tables") && len(l) == 2
	}
	return l.Starts(confinedStarts...)
}

var confinedStarts = []string{
	"create table", "create temporary table", "create index", "create unique index", "alter table", "drop table", "drop tables",
	"drop temporary table", "drop index", "rename table", "truncate", "analyze table", "admin check table", "admin check index",
	"begin", "start transaction", "commit", "rollback", "savepoint", "release savepoint", "execute", "deallocate prepare",
}

// farReaching holds the phrases that use the server's files, its other stores, or something that sessions share.
var farReaching = []string{
	"outfile", "dumpfile", "load_file (", "get_lock (", "release_lock (", "release_all_locks (", "is_free_lock (", "is_used_lock (",
	"nextval (", "lastval (", "setval (", "next value", "sleep (", "benchmark (", "as of", "resource_group (", "set_var (",
	"placement policy", "tiflash", "attributes", "affinity", "ttl", "compact", "read only", "read write", "cache",
}

// reachesOut reports whether w is a variable that is not the session's own, or may not be to the server what it is here.
func (w Word) reachesOut() bool {
	switch w.Kind {
	case sqlparse.Variable:
		return strings.HasPrefix(w.Text, "@@") && !isSessionVariable(w.Text)
	case sqlparse.Symbol:
		return w.Text == ";" || w.Text == "{" || w.Text[0] >= utf8.RuneSelf
	default:
		return w.Kind == sqlparse.Unclosed
	}
}

// sessionVariables are known to have a value for each session. SET with no scope changes some others for the whole server.
var sessionVariables = []string{
	"autocommit", "sql_mode", "time_zone", "timestamp", "foreign_key_checks", "unique_checks", "sql_safe_updates", "sql_select_limit",
	"auto_increment_increment", "auto_increment_offset", "allow_auto_random_explicit_insert", "div_precision_increment",
	"explicit_defaults_for_timestamp", "default_collation_for_utf8mb4", "default_week_format", "group_concat_max_len",
	"transaction_isolation", "tx_isolation", "innodb_lock_wait_timeout", "sql_require_primary_key",
	"tidb_txn_mode", "tidb_txn_assertion_level", "tidb_enable_mutation_checker", "tidb_allow_remove_auto_inc",
	"tidb_constraint_check_in_place", "tidb_constraint_check_in_place_pessimistic", "tidb_foreign_key_check_in_shared_lock",
	"tidb_enable_clustered_index", "tidb_enable_global_index", "tidb_enable_index_merge", "tidb_partition_prune_mode",
	"tidb_enable_prepared_plan_cache", "tidb_enable_non_prepared_plan_cache", "tidb_enable_fast_table_check",
	"tidb_enable_async_commit", "tidb_enable_1pc", "tidb_pessimistic_txn_fair_locking", "tidb_row_format_version",
	"tidb_analyze_version", "tidb_stats_update_during_ddl", "tidb_skip_utf8_check", "tidb_skip_ascii_check", "tidb_shard_allocate_step",
	"tidb_init_chunk_size", "tidb_max_chunk_size", "tidb_enable_vectorized_expression", "tidb_ddl_reorg_batch_size",
}

func isSessionVariable(text string) bool {
	name := strings.TrimPrefix(strings.TrimPrefix(text, "@@"), "session.")
	return slices.Contains(sessionVariables, name) || strings.HasPrefix(name, "tidb_opt_")
}

func (l List) setsOwnSession() bool {
	if l.Starts("set transaction isolation", "set session transaction isolation") {
		return true
	}
	for _, item := range l[1:].Items() {
		if item.Starts("session", "local") {
			item = item[1:]
		}
		if len(item) < 3 || !item[1].Is("=", ":=") || item[0].Kind != sqlparse.Variable && !isSessionVariable(item[0].Text) {
			return false
		}
		// Without backslash escapes, the server would see the ends of later strings elsewhere.
		plainMode := len(item) == 3 && (item[2].Kind == sqlparse.Text || item[2].Is("default")) && !strings.Contains(strings.ToLower(item[2].Text), "backslash")
		if strings.HasSuffix(item[0].Text, "sql_mode") && !plainMode {
			return false
		}
	}
	return true
}

// preparedBody returns the statement in a string, or nothing if that has escapes.
func preparedBody(literal string) List {
	if strings.Contains(literal, `\`) {
		return nil
	}
	quote := literal[:1]
	return Split(strings.ReplaceAll(literal[1:len(literal)-1], quote+quote, quote))
}

// isDot reports whether the i-th word is a dot, or holds one that a digit has drawn into it, as in db.1st.
func (l List) isDot(i int) bool {
	if i < 0 || i >= len(l) || l[i].Kind != sqlparse.Symbol {
		return false
	}
	return strings.Contains(l[i].Text, ".") && !floatPattern.MatchString(l[i].Text)
}

// floatPattern matches a number up to its exponent's end, or to that exponent's sign.
var floatPattern = regexp.MustCompile(`^\d+\.\d+[eE]\d*$`)

func (l List) qualifies() bool {
	for i := range l {
		if l.isDot(i) {
			return true
		}
	}
	return false
}

// qualifiesTable reports whether a query or a write has a qualified name that may be more than TABLE.COLUMN.
func (l List) qualifiesTable() bool {
	type clause uint8
	const (
		tables clause = iota
		joinCondition
		expressions
	)
	if slices.ContainsFunc(l, func(w Word) bool { return w.Kind == sqlparse.Directive }) {
		return l.qualifies() // the server may pass over the keywords in a comment
	}
	open := []clause{tables} // for each bracket
	for i, w := range l {
		in := &open[len(open)-1]
		switch {
		case l.isDot(i):
			if *in == tables || w.Text != "." || l.isDot(i+2) || i+2 < len(l) && l[i+2].Is("(") {
				return true
			}
		case w.Is("("):
			open = append(open, *in)
			if *in == joinCondition {
				open[len(open)-1] = expressions
			}
		case w.Is(")") && len(open) > 1:
			open = open[:len(open)-1]
		case l.isDot(i - 1): // a column may have a keyword's name
		case w.Is("select", "set", "where", "having"), l[i:].Starts("duplicate key update"):
			*in = expressions
		case w.Is("by") && i > 1 && !l[i-2].Is("for"): // an index hint may be FOR ORDER BY
			*in = expressions
		case w.Is("on"):
			*in = joinCondition
		case w.Is("from", "join", "straight_join", "into", "table", "delete", "insert"), w.Is(",") && *in == joinCondition,
			w.Is("update") && (i == 0 || !l[i-1].Is("key")):
			*in = tables
		}
	}
	return false
}

// Items cuts l at each comma outside brackets.
func (l List) Items() []List { return l.Between(",") }
