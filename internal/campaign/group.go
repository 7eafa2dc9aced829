package campaign

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/baseline"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/cause"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/known"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
)

// describe returns the finding that a run of s shows, led by the guarantee with that signature.
func describe(s *script.Script, result replay.Result, signature string) *rundir.Finding {
	lead := slices.IndexFunc(result.Findings, func(f oracle.Finding) bool { return f.Signature == signature })
	if lead < 0 {
		return nil
	}
	first := result.Findings[lead]
	headed := &script.Script{Ops: s.Ops, Headers: []script.Header{
		{Key: "title", Value: printable.OneLine(first.Title)}, {Key: "finds", Value: string(first.Kind)},
	}}
	return &rundir.Finding{
		Finding:  first,
		Others:   slices.Delete(slices.Clone(result.Findings), lead, lead+1),
		Status:   rundir.Untriaged,
		Features: known.Features(s),
		Cause:    cause.Of(first, opaque.Unwrap(result.History)),
		Scenario: headed,
		Original: s,
		History:  result.History,
	}
}

// jobOnly returns f's scenario with only its tables and the job that its signature
// names, the last such before it showed. It is nil if the signature names none.
func jobOnly(f *rundir.Finding) *script.Script {
	var job string
	for i, step := range opaque.Unwrap(f.History).Steps {
		if i <= f.Step && step.Op.Verb == script.Submit && slices.Contains(strings.Fields(f.Signature), model.JobType(step.Op.SQL)) {
			job = step.Op.Job
		}
	}
	if job == "" {
		return nil
	}
	return f.Scenario.Filter(func(_ int, op script.Op) bool {
		return op.Verb == script.Setup || (op.Verb == script.Submit && op.Job == job)
	})
}

// probableGroup returns the minimized finding that f most likely is: it has shown f's
// symptom, and f has all that one of its forms needs. The one that needs the most wins.
func probableGroup(findings []*rundir.Finding, f *rundir.Finding) (group *rundir.Finding) {
	rarest := -1
	for _, g := range findings {
		if g.Status != rundir.Minimized || !mayCountIn(g, f) {
			continue
		}
		for _, form := range g.Forms() {
			if form.Cause.Rarity() > rarest && f.Cause.Includes(form.Cause) && hasShown(g, f.Cause.Symptom) {
				group, rarest = g, form.Cause.Rarity()
			}
		}
	}
	return group
}

func hasShown(g *rundir.Finding, symptom cause.Symptom) bool {
	return slices.ContainsFunc(g.Signatures(), func(signature string) bool { return cause.SymptomOf(signature) == symptom })
}

// noteSignatures adds to those that g has shown, and reports whether any is new.
func noteSignatures(g *rundir.Finding, signatures ...string) (added bool) {
	for _, signature := range signatures {
		if !slices.Contains(g.Shown, signature) {
			g.Shown, added = append(slices.Clip(g.Shown), signature), true
		}
	}
	return added
}

// sameBug reports whether two minimized findings go in one group. A known one never takes in a new one.
func sameBug(a, b *rundir.Finding) bool {
	if a.Known != nil && b.Known != nil && a.Known.Bug != "" {
		return *a.Known == *b.Known
	}
	return (a.Known == nil) == (b.Known == nil) && cause.Same(a.Cause, b.Cause)
}

// represents reports whether g makes f needless in the list.
func represents(g, f *rundir.Finding) bool {
	switch {
	case !alikeOnBaseline(g, f):
		return false
	case g.Status == rundir.Minimized && f.Status == rundir.Minimized:
		return sameBug(g, f)
	case g.Status == rundir.Minimized && f.Status == rundir.Unrepeated:
		// A server's death is reported by every scenario that was on it.
		return probableGroup([]*rundir.Finding{g}, f) != nil || (f.Kind == oracle.Crash && g.Signature == f.Signature)
	case g.Status == rundir.Unrepeated && f.Status == rundir.Unrepeated:
		return g.Signature == f.Signature && (g.Known == nil) == (f.Known == nil)
	}
	return false
}

// better reports whether a is the better one to show: it repeats more surely, or is shorter.
func better(a, b *rundir.Finding) bool {
	if a.Repeats*b.Tries != b.Repeats*a.Tries {
		return a.Repeats*b.Tries > b.Repeats*a.Tries
	}
	return length(a) < length(b)
}

func length(f *rundir.Finding) int { return len(f.Scenario.Ops) }

// maxVariants is how many a group takes before it takes only those with a cause that it would not recognise.
const maxVariants = 16

func addsTo(g *rundir.Finding, form rundir.Variant) bool {
	return !slices.ContainsFunc(g.Forms(), func(v rundir.Variant) bool {
		same := v.Signature == form.Signature && v.Features == form.Features
		return form.Cause.Includes(v.Cause) && (same || len(g.Variants) >= maxVariants)
	})
}

// mergeInto makes g stand for f as well. It keeps g's name.
func mergeInto(g, f *rundir.Finding) {
	shown, other := *g, *f
	swap := f.Status == rundir.Minimized && f.Signature == g.Signature && (g.Rough || !f.Rough) && f.Tries >= min(g.Tries, clearRuns) && better(f, g)
	if confirmed := f.Baseline.Is(baseline.Regression); confirmed != g.Baseline.Is(baseline.Regression) {
		swap = confirmed
	}
	if swap {
		shown, other = other, shown
	}
	if other.Status == rundir.Minimized {
		forms := other.Forms()
		forms[0].Scenario = other.Scenario.String()
		for _, form := range forms {
			if addsTo(&shown, form) {
				shown.Variants = append(slices.Clip(shown.Variants), form)
			}
		}
	}
	noteSignatures(&shown, other.Signatures()...)
	shown.Name, shown.Hits = g.Name, g.Hits+f.Hits
	if other.FirstSeenSeconds < shown.FirstSeenSeconds {
		shown.FirstSeenSeconds, shown.FirstSeenScenario = other.FirstSeenSeconds, other.FirstSeenScenario
	}
	*g = shown
}

// saveInGroup saves f in the folder, by itself or as part of a group, and returns the
// finding that stands for it. A group is saved before what it took in is removed.
func saveInGroup(folder *rundir.Folder, f *rundir.Finding) (*rundir.Finding, error) {
	group := f
	findings := folder.Run.Findings
	if i := slices.IndexFunc(findings, func(g *rundir.Finding) bool { return g != f && represents(g, f) }); i >= 0 {
		group = findings[i]
		mergeInto(group, f)
	}
	var needless []*rundir.Finding
	for _, other := range findings {
		switch {
		case other == group:
		case other == f:
			needless = append(needless, f)
		case other.Status == rundir.Unrepeated && represents(group, other):
			mergeInto(group, other)
			needless = append(needless, other)
		}
	}
	if err := folder.Put(group); err != nil {
		return group, err
	}
	for _, other := range needless {
		if err := folder.Drop(other); err != nil {
			return group, err
		}
	}
	return group, nil
}
