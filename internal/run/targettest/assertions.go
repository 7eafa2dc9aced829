package targettest

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

// observed is the state of a run after some steps.
type observed struct {
	jobs    map[string]trace.Job
	catalog *trace.Catalog
}

func (o *observed) add(step trace.Step) {
	for _, u := range step.Updates {
		for _, j := range u.Jobs {
			o.jobs[j.Name] = j
		}
		if u.Catalog != nil {
			o.catalog = u.Catalog
		}
	}
}

// facts returns every claim that is true after a step, but for those of absence.
func (o *observed) facts(step trace.Step) []string {
	facts := []string{step.Outcome.String()}
	note := func(holds bool, who, what string) {
		if holds {
			facts = append(facts, who+":"+what)
		}
	}
	ending := func(who string, err *trace.Error) {
		note(err == nil, who, "ok")
		if err != nil {
			facts = append(facts, who+":failed", who+":"+strconv.Itoa(int(err.Code)))
		}
	}
	if step.Result != nil && step.Result.Err != nil {
		facts = append(facts, "refused")
	}
	for name, j := range o.jobs {
		note(true, name, j.Phase.String())
		note(j.Paused, name, "paused")
		note(j.RollingBack, name, "rolling-back")
		if j.Ended() {
			ending(name, j.Err)
		}
	}
	for _, u := range step.Updates {
		for _, a := range u.Arrivals {
			note(true, a.Client, "arrives")
			ending(a.Client, a.Result.Err)
		}
	}
	if o.catalog != nil {
		for _, t := range o.catalog.Tables {
			for _, x := range t.Indexes {
				facts = append(facts, "+"+t.Name+"."+x.Name)
			}
		}
	}
	return facts
}

// checkClaims returns an error for the first "#=" claim of the text that the history does not bear out.
func checkClaims(text string, record *trace.Trace) error {
	lines := strings.Split(text, "\n")
	seen := observed{jobs: map[string]trace.Job{}}
	for _, step := range record.Steps {
		seen.add(step)
		if step.Implied || step.Op.Line >= len(lines) {
			continue
		}
		claims, ok := strings.CutPrefix(lines[step.Op.Line], "#=")
		if !ok {
			continue
		}
		facts := seen.facts(step)
		for _, claim := range strings.Fields(claims) {
			index, absent := strings.CutPrefix(claim, "-")
			if absent && slices.Contains(facts, "+"+index) || !absent && !slices.Contains(facts, claim) {
				slices.Sort(facts)
				return fmt.Errorf("line %d: %s: want %s, got %s", step.Op.Line, step.Op, claim, strings.Join(facts, " "))
			}
		}
	}
	return nil
}
