package known

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/cause"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

// OnBuild is a list as it holds for one build. A bug that has no retest excuses nothing.
type OnBuild struct {
	List    List
	Retests map[*Bug]Retest
}

func (o OnBuild) where(keep func(e Entry, shown []cause.Cause) bool) List {
	return slices.DeleteFunc(slices.Clone(o.List), func(e Entry) bool {
		retest := o.Retests[e.Bug]
		return e.Bug != nil && retest.State != Live || !keep(e, retest.Causes)
	})
}

// Match returns the entry that covers f, whose minimized scenario has that cause. A bug with reproducers
// covers a finding that has the cause of one, or that fits an entry and needs nothing beyond that and the reproducers.
func (o OnBuild) Match(f oracle.Finding, c cause.Cause, minimized *script.Script) (Entry, bool) {
	same := o.where(func(_ Entry, shown []cause.Cause) bool {
		return slices.ContainsFunc(shown, func(s cause.Cause) bool { return cause.Same(s, c) && s.Akin(c) })
	})
	if e, ok := same.Match(f, minimized); ok {
		return e, true
	}
	within := o.where(func(e Entry, shown []cause.Cause) bool { return shown == nil || !c.Exceeds(e.Needs, shown) })
	if e, ok := within.Match(f, minimized); ok || len(same) == 0 {
		return e, ok
	}
	return same[0], true
}

// MayMatch returns an entry that could cover f once s is minimized. The cause is that of s as it stands.
func (o OnBuild) MayMatch(f oracle.Finding, c cause.Cause, s *script.Script) (Entry, bool) {
	included := o.where(func(_ Entry, shown []cause.Cause) bool {
		return slices.ContainsFunc(shown, func(s cause.Cause) bool { return s.Symptom == c.Symptom && c.Includes(s) })
	})
	if len(included) > 0 {
		return included[0], true
	}
	return o.where(func(Entry, []cause.Cause) bool { return true }).MayMatch(f, s)
}

// Reproduces reports whether s is a reproducer of a live bug.
func (o OnBuild) Reproduces(s *script.Script) bool {
	text := (&script.Script{Ops: s.Ops}).String()
	return slices.ContainsFunc(o.Reproducers(), func(r *script.Script) bool {
		return len(r.Ops) == len(s.Ops) && (&script.Script{Ops: r.Ops}).String() == text
	})
}

// Reproducers returns those of the live bugs.
func (o OnBuild) Reproducers() (all []*script.Script) {
	for _, b := range o.List.Bugs() {
		if o.Retests[b].State == Live {
			all = append(all, b.Reproducers...)
		}
	}
	return all
}
