package script

import (
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// Needs returns the features that a target must have to run op.
func (op Op) Needs() feature.Set {
	set := feature.OfStatement(op.SQL)
	if op.Node > 0 {
		set = set.With(feature.SeveralNodes)
	}
	switch op.Verb {
	case Setup:
		return set.Without(feature.CreateTable, feature.Insert)
	case Advance:
		if op.Phase == BeforeImport {
			return set.With(feature.BeforeImport)
		}
	case Cancel:
		return set.With(feature.Cancel)
	case Kill:
		return set.With(feature.Kill)
	case Pause, Resume:
		return set.With(feature.Pause)
	case FlipOwner:
		return set.With(feature.FlipOwner)
	case Hold, Release:
		return set.With(feature.Hold)
	case Lag, Sync:
		return set.With(feature.Lag)
	default:
	}
	return set
}

// Needs returns the features that a target must have to run s.
func (s *Script) Needs() feature.Set {
	var set feature.Set
	for _, op := range s.Ops {
		set = set.Union(op.Needs())
	}
	return set
}

// Filter returns s with only the operations that keep accepts. A job's lines go
// with its submit, and an expect with the line above it, so the result is valid.
func (s *Script) Filter(keep func(i int, op Op) bool) *Script {
	out := &Script{Name: s.Name, Headers: s.Headers, Ops: make([]Op, 0, len(s.Ops))}
	submitted := map[string]bool{}
	keptAbove := false
	for i, op := range s.Ops {
		kept := keep(i, op)
		switch {
		case op.Verb == Expect:
			kept = kept && keptAbove
		case op.Verb == Submit:
			kept = kept && !submitted[op.Job]
			submitted[op.Job] = submitted[op.Job] || kept
		case op.Job != "":
			kept = kept && submitted[op.Job]
		}
		if op.Verb != Expect {
			keptAbove = kept
		}
		if kept {
			out.Ops = append(out.Ops, op)
		}
	}
	return out
}

// Fit returns s less what a target with these abilities and this many nodes
// cannot do. Jobs and clients of a missing node move to one that exists, and a
// table that cannot be made takes its statements with it.
func (s *Script) Fit(abilities feature.Set, nodes int) *Script {
	moved := &Script{Name: s.Name, Headers: s.Headers, Ops: make([]Op, len(s.Ops))}
	for i, op := range s.Ops {
		op.Node %= Node(max(nodes, 1))
		if op.Verb == Advance && op.Phase == BeforeImport && !abilities.Has(feature.BeforeImport) {
			op.Phase = Backfill
		}
		moved.Ops[i] = op
	}
	lost := map[string]bool{}
	return moved.Filter(func(_ int, op Op) bool {
		table := ast.Table(op.SQL)
		able := abilities.Covers(op.Needs())
		if _, creates := op.SQL.(*ast.CreateTable); creates && op.Verb == Setup && !able {
			lost[table] = true
		}
		return able && !lost[table]
	})
}
