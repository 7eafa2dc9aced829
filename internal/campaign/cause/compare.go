package cause

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
)

// Same reports whether two minimized scenarios look like one bug. The rarer
// the things that both need, the less the rest counts, and the symptom counts last.
func Same(a, b Cause) bool {
	m := a.Mechanism()
	switch {
	case a.Symptom.namesSite() && a.Symptom == b.Symptom:
		return true
	case a.shapes() != b.shapes(), a.nodeFaults() != b.nodeFaults():
		return false
	case min(m, b.Mechanism()) <= Queued && m != b.Mechanism():
		return false
	case m.anyJob():
		return sameBreach(a, b)
	case m == b.Mechanism() && (m < MidJob || m == MidJob && a.Plain()) && a.Akin(b) && (hasMoreChanges(a, b) || hasMoreChanges(b, a)):
		return sameWindow(a, b)
	case !sameJobs(a, b):
		return false
	case a.Symptom.namesError() && a.Akin(b) && sameTypes(a, b):
		return true
	case a.traits() != b.traits():
		return false
	case len(a.traits().Without(feature.Partitions, feature.Cancel).List()) > 1:
		return (m == OldSnapshot) == (b.Mechanism() == OldSnapshot)
	case m == Queued:
		return a.Symptom.ofSchema() == b.Symptom.ofSchema()
	}
	return m == b.Mechanism() && a.Akin(b) && sameTypes(a, b) && sameWindow(a, b)
}

// sameBreach compares two causes whose mechanism would harm any job.
func sameBreach(a, b Cause) bool {
	x, y := a.class(), b.class()
	switch a.Mechanism() { //nolint:exhaustive // for the others the mechanism says it all
	case LateCommit:
		return x == stuck && y == stuck || x != stuck && y != stuck && a.has(Queued) == b.has(Queued)
	case Prepared:
		return x == y || (x.isData() || a.Symptom.isDuplicate()) && (y.isData() || b.Symptom.isDuplicate())
	}
	return true
}

// hasMoreChanges reports whether a is b with other kinds of change in its ALTER. Those often stay for how they shift its steps.
func hasMoreChanges(a, b Cause) bool {
	return a.traits() == b.traits().With(feature.MultiChange) && a.traits() != b.traits() &&
		!b.jobs().Empty() && a.jobs().Covers(b.jobs()) && (a.jobs() != b.jobs() || a.Mechanism() == OwnerChange)
}

// sameJobs lets a change of type stand for an index build where a write is refused, since it builds its column's indexes anew.
func sameJobs(a, b Cause) bool {
	builds := feature.Of(feature.AddIndex, feature.ModifyColumn)
	refusedInBuild := func(c Cause) bool {
		return c.class() == falseDuplicate && !c.jobs().Empty() && builds.Covers(c.jobs()) && c.Mechanism() != Queued
	}
	return a.jobs() == b.jobs() || refusedInBuild(a) && refusedInBuild(b)
}

func sameTypes(a, b Cause) bool {
	return !a.converts() && !b.converts() || a.types() == b.types() || !a.types().Intersect(b.types()).Empty()
}

func sameWindow(a, b Cause) bool {
	switch {
	case a.Mechanism() == OwnerChange:
		return (len(a.Window) == 0) == (len(b.Window) == 0)
	case !a.Plain() || a.Mechanism() == OldSnapshot:
		return true
	case a.class() == falseDuplicate: // only the refused write has to fall in the window
		return slices.Equal(a.Window[max(len(a.Window)-1, 0):], b.Window[max(len(b.Window)-1, 0):])
	}
	return slices.Equal(a.Window, b.Window)
}

// Includes reports whether c, which need not be minimized, has all that a minimized cause needs. The symptom is not compared.
func (c Cause) Includes(minimized Cause) bool {
	m, needs := minimized.Mechanism(), minimized.shapes()
	if !m.anyJob() {
		needs = minimized.jobs().Union(minimized.traits())
	}
	needs = needs.Union(minimized.nodeFaults())
	switch {
	case minimized.Symptom.namesSite() && minimized.Symptom == c.Symptom:
		return true
	case !c.has(m) || !c.Needs.Covers(needs):
		return false
	case minimized.converts() && !minimized.types().Empty() && !sameTypes(minimized, c):
		return false
	}
	return !minimized.Plain() || m == OldSnapshot || len(minimized.Window) == 0 || slices.Contains(c.Window, minimized.Window[0])
}

// Rarity ranks the causes that one history includes: the more a bug needs, the less likely that it is all there by chance.
func (c Cause) Rarity() int {
	return int(Serial-c.Mechanism()) + 3*len(c.traits().List()) + 2*len(c.jobs().List()) + len(c.Window)
}

// Exceeds reports whether c needs a kind of job, a shape of table, or a rare trait or mechanism that is in none of the others, nor among the features.
func (c Cause) Exceeds(features feature.Set, others []Cause) bool {
	allowed, m := Telling(features), c.Mechanism()
	explained := m > Queued || m.meansAreIn(allowed)
	for _, other := range others {
		allowed, explained = allowed.Union(other.Needs), explained || other.has(m)
	}
	// Some checks are made only where a job has been, so any job may stay beside a bug that needs none.
	needsNoJob := !slices.ContainsFunc(others, func(other Cause) bool { return !other.jobs().Empty() })
	if m.anyJob() || needsNoJob {
		allowed, explained = allowed.Union(jobKinds()), explained || m == Queued
	}
	if c.Symptom.ofSchema() {
		allowed = allowed.With(feature.PrefixIndex) // a short way to make a job fail
	}
	rare := feature.Of(feature.WithoutValidation, feature.RenameTables, feature.DropTables, feature.UpdateIgnore, feature.TimeZone, feature.Pause)
	// A bug that needs a node to die or stall is not one that shows without.
	rare = rare.Union(feature.NodeFaults())
	return !explained || !allowed.Covers(c.jobs().Union(c.shapes()).Union(c.Needs.Intersect(rare)))
}

func (m Mechanism) meansAreIn(features feature.Set) bool {
	means, ok := map[Mechanism]feature.Feature{LateCommit: feature.Hold, StaleNode: feature.Lag, Prepared: feature.Prepared, OwnerChange: feature.FlipOwner}[m]
	return ok && features.Has(means)
}
