package script

import (
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// verbNeeds holds the ability that a verb takes, if any.
var verbNeeds = map[Verb]feature.Feature{
	Cancel: feature.Cancel, Kill: feature.Kill, Pause: feature.Pause, Resume: feature.Pause, FlipOwner: feature.FlipOwner,
	Hold: feature.Hold, Release: feature.Hold, Lag: feature.Lag, Sync: feature.Lag,
	Crash: feature.Crash, Restart: feature.Crash, Freeze: feature.Freeze, Thaw: feature.Freeze,
}

// Needs returns the features that a target must have to run op.
func (op Op) Needs() feature.Set {
	if _, raw := op.SQL.(*ast.Raw); raw {
		return op.withVerb(rawNeeds(op.SQL))
	}
	return op.withVerb(feature.OfStatement(op.SQL).Without(feature.NonUniqueGlobalIndex))
}

func rawNeeds(s ast.Statement) feature.Set {
	switch {
	case words.Confined(s):
		return feature.Of(feature.RawSQL)
	case words.Of(s).EnablesChecks():
		return feature.Of(feature.RawSQL, feature.Settings)
	}
	return feature.Of(feature.RawSQL, feature.UnconfinedSQL)
}

// Uses returns the features that describe op: what it needs, what its raw SQL mentions, and its kinds of value.
func (op Op) Uses() feature.Set {
	set := feature.OfStatement(op.SQL).Union(feature.OfValues(op.SQL))
	if op.Verb == Setup {
		set = set.Without(feature.InsertIgnore) // it only fills a table
	}
	return op.withVerb(set)
}

func (op Op) withVerb(set feature.Set) feature.Set {
	if op.Node > 0 {
		set = set.With(feature.SeveralNodes)
	}
	switch ability, takes := verbNeeds[op.Verb]; {
	case takes:
		return set.With(ability)
	case op.Verb == Setup:
		return set.Without(feature.CreateTable, feature.Insert)
	case op.Verb == Advance && op.Phase == BeforeImport:
		return set.With(feature.BeforeImport)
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

// Uses returns the features that describe s.
func (s *Script) Uses() feature.Set {
	var set feature.Set
	for _, op := range s.Ops {
		set = set.Union(op.Uses())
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
	return moved.keep(func(op Op) bool { return abilities.Covers(op.Needs()) })
}

// Without returns s less the operations that use any of these features.
func (s *Script) Without(off feature.Set) *Script {
	if off.Empty() {
		return s
	}
	return s.keep(func(op Op) bool { return op.Uses().Intersect(off).Empty() })
}

func (s *Script) keep(allowed func(Op) bool) *Script {
	lost := map[string]bool{}
	return s.Filter(func(_ int, op Op) bool {
		table := ast.Table(op.SQL)
		able := allowed(op)
		if _, creates := op.SQL.(*ast.CreateTable); creates && op.Verb == Setup && !able {
			lost[table] = true
		}
		return able && !lost[table]
	})
}
