package campaign

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/guide"
)

// A ConfigError says why a campaign cannot do what it was asked to. Nothing in its folder has changed.
type ConfigError struct{ error }

func refused(format string, args ...any) error { return ConfigError{fmt.Errorf(format, args...)} }

// ReadFeatures returns the Focus and the Without that a person has named. For a list
// that is nil, it reads DDLFUZZ_FOCUS or DDLFUZZ_WITHOUT, so an empty name overrides those.
func ReadFeatures(focusNames, withoutNames []string) (focus, without feature.Set, err error) {
	if focus, err = readFeatures(focusNames, "focus"); err == nil {
		without, err = readFeatures(withoutNames, "without")
	}
	return focus, without, cmp.Or(err, checkFeatures(focus, without))
}

func readFeatures(names []string, option string) (feature.Set, error) {
	if names == nil {
		option = "DDLFUZZ_" + strings.ToUpper(option)
		names = []string{os.Getenv(option)}
	}
	set, err := feature.Parse(names)
	if err != nil {
		return set, fmt.Errorf("%s: %w", option, err)
	}
	return set, nil
}

// checkFeatures refuses a focus that cannot do without a feature that is switched off.
func checkFeatures(focus, without feature.Set) error {
	for _, f := range focus.List() {
		if without.Has(f) {
			return refused("%s is both in the focus and switched off", f)
		}
		if off := feature.Of(f).WithPrerequisites().Intersect(without); !off.Empty() {
			return refused("the focus %s needs %s, which is switched off", f, off)
		}
	}
	return nil
}

// checkSearch refuses a search that could write nothing on this target, or nothing for some part of its focus.
func (c *campaign) checkSearch() error {
	search := guide.New(guide.Config{Info: c.info, Without: c.Without, Focus: c.Focus})
	able, lacking := search.Features(), c.Focus.Minus(search.Features())
	switch {
	case able.Intersect(feature.Jobs()).Empty():
		return refused("every kind of job that %s has is switched off", c.info.Engine.Name)
	case lacking.Has(feature.UnconfinedSQL):
		return refused("cannot focus on %s, which is never generated", feature.UnconfinedSQL)
	case lacking.Empty():
	case c.info.Withheld.Covers(lacking):
		return refused("cannot focus on %s without --disruptive", lacking)
	case c.info.Abilities.Covers(lacking) && !c.Without.Covers(lacking):
		return refused("cannot focus on %s while %s is switched off", lacking, feature.RawSQL)
	default:
		return refused("cannot focus on %s, which %s lacks", lacking, c.info.Engine.Name)
	}
	if unwritable := search.Unwritable(); !unwritable.Empty() {
		return refused("cannot focus on %s: with the features that are left on %s, no scenario has that in the middle of a job", unwritable, c.info.Engine.Name)
	}
	return nil
}

func (c *campaign) inFocus(s *script.Script) bool { return c.Focus.Empty() || s.Uses().Serves(c.Focus) }

// expectedFeatures returns those that the search is meant to bring into the middle of a job.
func (c *campaign) expectedFeatures() feature.Set {
	if c.Focus.Intersect(feature.Jobs()).Empty() {
		return c.guide.Features()
	}
	return c.guide.Features().Minus(feature.Jobs().Minus(c.Focus))
}

// beginFocus goes on with the counts if they are of this focus, and otherwise starts anew. It is nil if there is no focus.
func (c *campaign) beginFocus(counts *rundir.Focus) *rundir.Focus {
	if c.Focus.Empty() {
		return nil
	}
	if counts == nil || counts.Features != c.Focus {
		counts = &rundir.Focus{Features: c.Focus}
	}
	counts.Scenarios.Add(c.Focus, 0)
	for _, f := range c.Focus.List() {
		// Any other feature can meet the phases of the jobs that it goes with.
		jobs, writes := feature.Of(f), c.guide.Features().Intersect(feature.Writes())
		if !feature.Jobs().Has(f) {
			jobs = c.expectedFeatures().Intersect(feature.Jobs())
		}
		var cells rundir.Reach
		for _, phase := range c.phasesOf(jobs).List() {
			for _, dml := range writes.List() {
				cells.Add(phase, dml, 0)
			}
		}
		counts.Add(f, cells)
	}
	return counts
}

// phasesOf returns those at which the target can hold some job of these kinds.
func (c *campaign) phasesOf(jobs feature.Set) (phases script.Phases) {
	for _, job := range jobs.List() {
		for _, kind := range course.KindsOf(job) {
			phases |= c.info.Courses.Of(kind).Phases()
			if kind == course.AddIndex && c.guide.Features().Has(feature.BeforeImport) {
				phases |= script.PhasesOf(script.BeforeImport)
			}
		}
	}
	return phases
}

// countFocus counts a scenario that has run. An inconclusive one has no feedback.
func countFocus(focus *rundir.Focus, generated bool, feedback guide.Feedback) {
	if focus == nil {
		return
	}
	if generated {
		if focus.Generated++; feedback.WroteInFocus(focus.Features) {
			focus.Met++
		}
	}
	for f, cells := range feedback.Focus {
		var writes rundir.Reach
		for _, cell := range cells {
			writes.Add(cell.Phase, cell.DML, 1)
		}
		focus.Scenarios.Add(feature.Of(f), 1)
		focus.Add(f, writes)
	}
}
