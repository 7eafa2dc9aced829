package feature

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// ofText returns what a statement outside the subset shows in its words.
func ofText(s *ast.Raw) Set {
	assignments, statement := words.JobVariables(s)
	l := words.Split(statement)
	set := when(assignments != "", JobVariables).Union(ofVariables(words.Split(assignments)))
	switch {
	case l.Starts("create", "alter", "drop", "rename", "truncate"):
		return set.Union(ofDefinition(l))
	case l.Starts("set"):
		return ofVariables(l)
	}
	return set.Union(ofClient(l))
}

func ofVariables(l words.List) Set {
	var set Set
	for _, item := range items(l) {
		at := item.Index("=")
		if at < 1 || at == len(item)-1 {
			continue
		}
		value := item[at+1]
		switch variableName(item[at-1].Text) {
		case "time_zone":
			set = set.With(TimeZone)
		case "sql_mode":
			set = set.Union(when(value.Kind == sqlparse.Text && !isStrict(value.Text), NonStrict))
		case "tidb_constraint_check_in_place_pessimistic":
			set = set.Union(when(value.Is("off") || value.Text == "0", LazyUniqueness))
		}
	}
	return set
}

// variableName drops the signs and the scope before a system variable's name.
func variableName(text string) string { return text[strings.LastIndexAny(text, "@.")+1:] }

func isStrict(mode string) bool {
	mode = strings.ToLower(mode)
	return strings.Contains(mode, "strict") || strings.Contains(mode, "traditional")
}

func ofClient(l words.List) Set {
	set := when(l.Has("limit"), Limit).Union(when(l.Has("force index", "use index"), IndexRead))
	switch {
	case l.Starts("analyze"):
		return Of(Analyze)
	case l.Starts("savepoint", "rollback to", "release savepoint"):
		return Of(Savepoint)
	case l.Starts("begin", "start transaction"):
		return when(l.Has("optimistic"), Optimistic).With(Transaction)
	case l.Starts("prepare", "execute"):
		return Of(Prepared)
	case l.Starts("select"):
		return set.Union(when(l.Has("for update"), ForUpdate)).With(Select)
	case l.Starts("update"):
		return set.Union(when(l.Starts("update ignore"), UpdateIgnore)).Union(when(joins(upTo(l, "set")), MultiTableWrite)).With(Update)
	case l.Starts("delete"):
		return set.Union(when(joins(upTo(upTo(l, "where"), "order by")), MultiTableWrite)).With(Delete)
	case l.Starts("insert", "replace"):
		return set.Union(when(upTo(l, "values").Has("select"), InsertSelect)).With(kindOfInsert(l))
	}
	return Set{}
}

func kindOfInsert(l words.List) Feature {
	switch {
	case l.Starts("replace"):
		return Replace
	case l.Has("on duplicate key"):
		return Upsert
	case l.Starts("insert ignore"):
		return InsertIgnore
	}
	return Insert
}

func joins(tables words.List) bool { return tables.Has("join") || len(items(tables)) > 1 }

// upTo returns what stands before a phrase, or all of l.
func upTo(l words.List, phrase string) words.List {
	if at := l.Index(phrase); at >= 0 {
		return l[:at]
	}
	return l
}

// items cuts l at each comma outside brackets.
func items(l words.List) (all []words.List) {
	depth, from := 0, 0
	for i, w := range l {
		if depth += nesting(w); depth == 0 && w.Is(",") {
			all, from = append(all, l[from:i]), i+1
		}
	}
	return append(all, l[from:])
}

// brackets returns what the first pair of brackets holds, and what follows it.
func brackets(l words.List) (inside, rest words.List) {
	open := slices.IndexFunc(l, func(w words.Word) bool { return w.Is("(") })
	for i, depth := open, 0; i >= 0 && i < len(l); i++ {
		if depth += nesting(l[i]); depth == 0 {
			return l[open+1 : i], l[i+1:]
		}
	}
	return nil, l
}

func nesting(w words.Word) int {
	switch {
	case w.Is("("):
		return 1
	case w.Is(")"):
		return -1
	}
	return 0
}

// skip returns l without its first n words.
func skip(l words.List, n int) words.List { return l[min(n, len(l)):] }
