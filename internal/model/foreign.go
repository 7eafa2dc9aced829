package model

import (
	"reflect"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/outline"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// foreignKeys holds each foreign key that a statement so far may have made. The model does not
// enforce one. It allows the errors that one can give, and gives up the rows that one can change.
type foreignKeys struct {
	keys []outline.Reference
	// renamed maps a table's name towards one that stands for all the names that it may have had.
	renamed map[string]string
}

// add takes in the keys of a definition.
func (f *foreignKeys) add(s ast.Statement) {
	for _, k := range outline.References(s) {
		if !slices.ContainsFunc(f.keys, func(old outline.Reference) bool { return reflect.DeepEqual(old, k) }) {
			f.keys = append(f.keys, k)
		}
	}
}

// note takes in a schema change that is about to run.
func (f *foreignKeys) note(s ast.Statement) {
	f.add(s)
	l := words.Of(s)
	if l.Has("change", "rename column") {
		for i := range f.keys {
			f.keys[i].Columns = nil
		}
	}
	if !l.Has("rename") || l.Has("rename column", "rename index", "rename key") && !l.Has("rename to", "rename as") {
		return
	}
	first := ""
	for i, w := range l[1:] {
		if !w.MayBeName() || w.Is("to", "as", "table") || !l[i].Is("table", "tables", "rename", "to", "as", ",", ".") {
			continue
		}
		if name := f.table(w.Text); first == "" {
			first = name
		} else if name != first {
			f.renamed[name] = first
		}
	}
}

func (f *foreignKeys) table(name string) string {
	for f.renamed[name] != "" {
		name = f.renamed[name]
	}
	return name
}

func (f *foreignKeys) same(a, b string) bool { return f.table(a) == f.table(b) }

func (f *foreignKeys) isChild(table string) bool {
	return slices.ContainsFunc(f.keys, func(k outline.Reference) bool { return f.same(k.Child, table) })
}

// joins reports whether a foreign key has one of the tables at either end.
func (f *foreignKeys) joins(tables ...string) bool {
	return slices.ContainsFunc(f.keys, func(k outline.Reference) bool {
		return slices.ContainsFunc(tables, func(t string) bool { return f.same(k.Child, t) || f.same(k.Parent, t) })
	})
}

// to returns the keys that point to a table.
func (f *foreignKeys) to(table string) []outline.Reference {
	return slices.DeleteFunc(slices.Clone(f.keys), func(k outline.Reference) bool { return !f.same(k.Parent, table) })
}

// disturbedBy returns the keys that may point to a row which the writes have removed, or given another key.
func (f *foreignKeys) disturbedBy(def *schema.Table, writes []write) []outline.Reference {
	return slices.DeleteFunc(f.to(def.Name), func(k outline.Reference) bool {
		return !slices.ContainsFunc(writes, func(w write) bool {
			return w.before != nil && (w.after == nil || k.Columns == nil || !sameIn(def, k.Columns, w.before.cells, w.after.cells))
		})
	})
}

// cascade returns the tables, among those named, whose rows the actions of these keys may change.
func (f *foreignKeys) cascade(keys []outline.Reference, among names) []string {
	var reached []string
	for ; len(keys) > 0; keys = keys[1:] {
		if child := f.table(keys[0].Child); keys[0].Acts && !slices.Contains(reached, child) {
			reached, keys = append(reached, child), slices.Concat(keys, f.to(child))
		}
	}
	if reached == nil {
		return nil
	}
	return among.such(func(name string) bool { return slices.Contains(reached, f.table(name)) })
}
