package model

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/outline"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/schema"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// Reach is how much of a statement the model can judge.
type Reach uint8

// The reaches, from the most to the least.
const (
	Whole Reach = iota
	InPart
	NotAtAll
)

// Reading is what the model can make of one operation's statement, as far as that shows with no server.
type Reading struct {
	Reach     Reach
	Obstacles []string
}

func (r *Reading) add(reach Reach, obstacles ...string) {
	r.Reach, r.Obstacles = max(r.Reach, reach), append(r.Obstacles, obstacles...)
}

// reviewer walks a scenario as if each schema change succeeded where it stands.
type reviewer struct {
	line    int
	db      schema.Database
	foreign foreignKeys
	// lost holds, by a table's name, the line from which its definition is unknown. unnamed is the last line that may have made other tables.
	lost    map[string]int
	unnamed int
	// untracked is the first line after which a client may do anything.
	untracked int
	prepared  map[[2]string]ast.Statement // by client and name
}

// Review returns a reading for each operation of s.
func Review(s *script.Script) []Reading {
	v := &reviewer{db: schema.Database{}, foreign: foreignKeys{renamed: map[string]string{}}, lost: map[string]int{}, prepared: map[[2]string]ast.Statement{}}
	readings := make([]Reading, len(s.Ops))
	for i, op := range s.Ops {
		switch v.line = cmp.Or(op.Line, i+1); {
		case op.SQL == nil:
		case op.Verb == script.Submit || impactOf(op.SQL) == affectsSchema:
			readings[i] = v.change(op)
		default:
			readings[i] = v.statement(op.Client, op.SQL)
		}
	}
	return readings
}

func (v *reviewer) change(op script.Op) (r Reading) {
	o := outline.Of(op.SQL)
	v.foreign.note(op.SQL)
	variables, _ := words.JobVariables(op.SQL)
	if v.variables(&r, words.Split(variables)); o.Obstacles != nil {
		r.add(InPart, o.Obstacles...)
	}
	if !ast.IsDDL(o.Statement) {
		r.add(NotAtAll)
	} else if op.Verb == script.Exec {
		r.add(NotAtAll, "a schema change is modelled only after submit or setup")
	}
	if _, creates := o.Statement.(*ast.CreateTable); !creates || v.lost[ast.Table(o.Statement)] != 0 {
		v.tables(&r, ast.Tables(o.Statement))
	}
	if movesUnknownRows(v.db, o.Statement) {
		r.add(NotAtAll, "which rows it takes depends on what is outside the subset")
	}
	if r.Reach != NotAtAll {
		if next, refusal := schema.Apply(v.db, o.Statement); refusal == nil {
			v.db = next
		}
		return r
	}
	for name := range v.db {
		if mayName(op.SQL, name) {
			v.lost[name] = v.line
			delete(v.db, name)
		}
	}
	if mayMakeTables(op.SQL) {
		v.unnamed = v.line
	}
	return r
}

func (v *reviewer) statement(client string, s ast.Statement) (r Reading) {
	l := words.Of(s)
	switch s := s.(type) {
	case *ast.Prepare:
		v.prepared[[2]string{client, s.Name}] = s.Body
		return v.statement(client, s.Body)
	case *ast.Execute:
		if body := v.prepared[[2]string{client, s.Name}]; body != nil {
			return v.statement(client, body)
		}
	case *ast.Raw:
		if l.Starts("prepare") && len(l) > 1 {
			v.prepared[[2]string{client, l[1].Text}] = s
		}
	}
	o, affects := outline.Of(s), impactOf(s)
	_, raw := o.Statement.(*ast.Raw)
	switch {
	case !raw:
		if o.Obstacles != nil {
			r.add(InPart, o.Obstacles...)
		}
		v.tables(&r, ast.Tables(o.Statement))
	case affects == affectsSavepoints:
	case affects == affectsSession && l.Starts("set"):
		v.variables(&r, l[1:])
	default:
		r.add(NotAtAll, o.Obstacles...)
		if affects >= affectsSession && !l.Starts("prepare", "deallocate", "drop prepare") {
			v.untracked = cmp.Or(v.untracked, v.line)
		}
	}
	if ast.IsDML(o.Statement) && v.untracked != 0 {
		r.add(NotAtAll, fmt.Sprintf("no rows are followed after line %d", v.untracked))
	}
	return r
}

func (v *reviewer) variables(r *Reading, l words.List) {
	for _, a := range assignments(l) {
		switch {
		case a.on&unfollowable != 0:
			r.add(NotAtAll, fmt.Sprintf("setting %s may change what any statement does", a.variable))
			v.untracked = cmp.Or(v.untracked, v.line)
		case a.on&lenient != 0:
			r.add(InPart, "what this sql_mode puts in place of a bad value is opaque")
		case a.on&lazyUnique != 0:
			r.add(InPart, "a transaction is not followed after a duplicate whose check is put off")
		case a.on&refusing != 0:
			r.add(InPart, fmt.Sprintf("setting %s excuses the errors that the model has no cause for", a.variable))
		}
	}
}

// tables adds what stands in the way of any statement on them.
func (v *reviewer) tables(r *Reading, names []string) {
	for i, name := range names {
		switch def, since := v.db[name], cmp.Or(v.lost[name], v.unnamed); {
		case slices.Contains(names[:i], name):
		case def == nil && since != 0:
			r.add(NotAtAll, fmt.Sprintf("table %s is not modelled after line %d, unless a run can read it from SHOW CREATE TABLE", name, since))
		case def != nil && def.Opaque():
			r.add(InPart, fmt.Sprintf("table %s has parts outside the subset", name))
		case v.foreign.joins(name):
			r.add(InPart, fmt.Sprintf("table %s is bound by a foreign key", name))
		}
	}
}
