// Package cause reads from a failing history what the failure may depend on: the
// mechanism, the jobs, the table's traits and the window of phases. It runs nothing.
// Of a minimized scenario that is what the bug needs, and so it tells bugs apart.
package cause

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

// Cause is what had happened by the time a finding showed.
type Cause struct {
	Symptom Symptom `json:"symptom"`
	// Mechanisms is sorted, so the most telling comes first.
	Mechanisms []Mechanism `json:"mechanisms,omitempty"`
	// Needs holds the kinds of job, the traits and the column types, as Telling has them.
	Needs feature.Set `json:"needs"`
	// Window holds, in order, the first phase of each stage of a job in which a client wrote.
	Window []script.Phase `json:"window,omitempty"`
}

// Of returns the cause of a finding in a history.
func Of(f oracle.Finding, record *trace.Trace) Cause {
	r := newReader()
	for i := range record.Steps[:max(min(f.Step+1, len(record.Steps)), 0)] {
		r.read(&record.Steps[i])
	}
	// A check that fails is a client's read.
	if f.Step >= 0 && f.Step < len(record.Steps) && record.Steps[f.Step].Op.Verb == script.Check && !record.Steps[f.Step].Implied {
		r.access("", false)
	}
	slices.Sort(r.mechanisms)
	c := Cause{Symptom: SymptomOf(f.Signature), Mechanisms: slices.Compact(r.mechanisms), Needs: r.needs, Window: r.window.List()}
	if c.Symptom.ofRange() && c.Mechanism() == Serial {
		// Ranges are asked only of a table that a job has named, so any job stays in the minimized scenario.
		c.Needs = c.Needs.Minus(jobKinds()).Without(feature.MultiChange, feature.ForeignKey, feature.Check)
	}
	return c
}

// FromFeatures stands in where there is no history. It has no mechanism, so it is the same as few others.
func FromFeatures(signature string, uses feature.Set) Cause {
	return Cause{Symptom: SymptomOf(signature), Needs: Telling(uses)}
}

// IsZero reports whether c was never filled in.
func (c Cause) IsZero() bool { return c.Symptom == "" }

// Mechanism returns the most telling of the mechanisms.
func (c Cause) Mechanism() Mechanism {
	if len(c.Mechanisms) == 0 {
		return Serial
	}
	return c.Mechanisms[0]
}

// class is that of the symptom, but a write that misses rows has met a false duplicate only if it ignores those.
func (c Cause) class() class {
	if c.Symptom.mentions("affects too few") && !c.Needs.Has(feature.InsertIgnore) {
		return wrongData
	}
	return c.Symptom.class()
}

// Akin reports whether the symptoms of two causes can be one fault, seen by two statements.
func (c Cause) Akin(other Cause) bool { return c.class() == other.class() }

func (c Cause) has(m Mechanism) bool { return m == Serial || slices.Contains(c.Mechanisms, m) }

func (c Cause) jobs() feature.Set   { return c.Needs.Intersect(jobKinds()) }
func (c Cause) shapes() feature.Set { return c.traits().Intersect(shapes()) }
func (c Cause) types() feature.Set  { return c.Needs.Intersect(types()) }

func (c Cause) nodeFaults() feature.Set { return c.Needs.Intersect(feature.NodeFaults()) }

// traits leaves out, on a table with no other shape, what is mostly left for being a
// short way to make two keys equal or to move one: a prefix, a REPLACE and an upsert.
func (c Cause) traits() feature.Set {
	traits := c.Needs.Intersect(shapes().Union(usages()))
	if traits.Intersect(shapes()).Without(feature.PrefixIndex).Empty() {
		return traits.Without(feature.PrefixIndex, feature.Replace, feature.Upsert)
	}
	return traits
}

// Ignored returns the features that make no difference to how c compares with others.
func (c Cause) Ignored() feature.Set {
	ignored := c.Needs.Intersect(shapes().Union(usages())).Minus(c.traits())
	if !c.converts() {
		return ignored.Union(types())
	}
	return ignored
}

// converts reports whether c is a change of type with little else to tell it from another.
func (c Cause) converts() bool {
	return c.Needs.Has(feature.ModifyColumn) && c.shapes().Empty() && c.Mechanism() >= MidJob
}

// Plain reports whether c has a job and nothing rarer, so that only its window and its symptom tell it from others.
func (c Cause) Plain() bool {
	return c.Mechanism() > Queued && c.traits().Without(feature.Cancel, feature.MultiChange).Empty() && c.class().isData() &&
		!c.Needs.Intersect(feature.Of(feature.AddIndex, feature.ModifyColumn)).Empty()
}
