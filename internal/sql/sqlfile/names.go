package sqlfile

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// names gives each table of any database a name in one. A table keeps its own, unless a table of another database has that.
type names struct {
	// current is the database of a name that has none, or "" if the file does not say.
	current string
	homes   map[string][]*home
	taken   map[string]bool
}

// home is a database that has a table of some name, and what that table is called here.
type home struct{ database, local string }

// resolve returns what a table is called here, and whether it has just been given another name than its own.
func (n *names) resolve(database, table string) (local string, renamed bool, err error) {
	homes := n.homes[table]
	if i := slices.IndexFunc(homes, func(h *home) bool { return h.database == database || h.database == "" }); i >= 0 {
		homes[i].database = database
		return homes[i].local, false, nil
	}
	switch {
	case database == "" && len(homes) == 1:
		return homes[0].local, false, nil
	case database == "" && len(homes) > 1:
		return "", false, fmt.Errorf("both %s and %s have a table %s; say which, with USE or a qualified name", homes[0].database, homes[1].database, table)
	}
	for local = table; n.taken[local]; {
		local = cmp.Or(database, "other") + "_" + local
	}
	n.homes[table], n.taken[local] = append(homes, &home{database, local}), true
	return local, local != table, nil
}

// move returns a statement with no database's name in it.
func (r *reader) move(s Statement) (_ Statement, err error) {
	all := s.Words()
	places, own, writes := tablePlaces(all), "", all.IsDML()
	s.Text = Rewrite(s.Text, func(l words.List, at int) (int, string) {
		parts := dottedName(l[at:])
		isTable, length := places[at], 2*len(parts)-1
		switch {
		case isTable && len(parts) <= 2 && len(parts) > 0:
		case writes && len(parts) == 3:
			parts, length = parts[:2], 3
		case len(parts) > 1 && !writes:
			return length, Quote(parts[len(parts)-1])
		default:
			return 0, ""
		}
		database, table := r.names.current, parts[len(parts)-1]
		if len(parts) == 2 {
			database = parts[0]
		} else if at > 0 && l[at-1].Is("references") {
			database = cmp.Or(own, database)
		}
		own = cmp.Or(own, database)
		local, renamed, failure := r.names.resolve(database, table)
		if err = cmp.Or(err, failure); renamed {
			r.note(s, "%s.%s is called %s here, as a table of another database has its name", database, table, local)
		}
		if len(parts) == 1 && local == table {
			return 0, ""
		}
		return length, Quote(local)
	})
	return s, err
}

// dottedName returns the parts of the name with which l begins.
func dottedName(l words.List) (parts []string) {
	for len(l) > 0 && l[0].MayBeName() {
		if parts = append(parts, l[0].Text); !l[1:].Starts(".") {
			break
		}
		l = l[2:]
	}
	return parts
}

// tablePlaces returns the places at which a statement names a table. It may miss some in a write,
// whose qualified name then stays, and keeps the statement from being used.
func tablePlaces(l words.List) map[int]bool {
	places := map[int]bool{}
	lists, onIndex := l.Starts("drop table", "drop tables", "rename table"), l.Starts("create index", "create unique index", "drop index")
	for i, w := range l {
		next := l[i+1:]
		switch {
		case i > 0 && l[i-1].Is("."):
			continue
		case l.IsDML():
			if !w.Is("from", "join", "into") && (i > 0 || w.Is("delete") || next.Starts("into", "ignore into")) || next.Starts("(", "select") {
				continue
			}
		case w.Is("table", "references"), i == 1 && w.Is("tables"), lists && w.Is(",", "to"):
		case i == 0 && w.Is("truncate") && !next.Starts("table"):
		case onIndex && w.Is("on"):
			onIndex = false
		case w.Is("like") && l.Starts("create table") && len(next) <= 4 && i < 10:
		case i > 0 && w.Is("rename") && !next.Starts("column", "index", "key"):
		default:
			continue
		}
		at := i + 1
		for l.Skip(at).Starts("if", "not", "exists", "to", "as", "=", "ignore", "low_priority") {
			at++
		}
		places[at] = true
	}
	return places
}
