package campaign

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/known"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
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

// lookUp finds f in a list. One that is not minimized matches any entry that it might come to match.
func lookUp(list known.List, f *rundir.Finding) *rundir.Known {
	match := list.Match
	if f.Status != rundir.Minimized {
		match = list.MayMatch
	}
	entry, ok := match(f.Finding, f.Scenario)
	if !ok {
		return nil
	}
	return &rundir.Known{Title: entry.Title, Link: entry.Link}
}

// probableGroup returns the minimized finding that f most likely is, and the
// features that it needs: f has its signature and all of those. The one that
// needs the most wins.
func probableGroup(findings []*rundir.Finding, f *rundir.Finding) (group *rundir.Finding, needs feature.Set) {
	for _, g := range findings {
		if g.Status != rundir.Minimized {
			continue
		}
		for _, form := range g.Forms() {
			if form.Signature == f.Signature && f.Features.Covers(form.Features) && (group == nil || size(form.Features) > size(needs)) {
				group, needs = g, form.Features
			}
		}
	}
	return group, needs
}

func size(s feature.Set) int { return len(s.List()) }

// groupingFeatures is a minimized scenario's features without those that only say how a
// client wrote or read its rows. One bug shows through many of these.
func groupingFeatures(s feature.Set) feature.Set {
	return s.Without(feature.Replace, feature.InsertIgnore, feature.Upsert, feature.IndexRead, feature.ForUpdate,
		feature.Transaction, feature.ReadCommitted, feature.BinaryPrepared, feature.SeveralNodes, feature.Settings,
		feature.CompositeIndex, feature.InsertSelect, feature.Limit, feature.Savepoint).Minus(feature.Types().Without(feature.JSON))
}

// sameFeatures lets a primary key stand for another index: the minimizer cannot always turn it into one.
func sameFeatures(a, b feature.Set) bool {
	as := func(s feature.Set, index feature.Feature) feature.Set {
		if s.Has(feature.AddPrimaryKey) {
			return s.Without(feature.AddPrimaryKey).With(index)
		}
		return s
	}
	return as(a, feature.AddIndex) == as(b, feature.AddIndex) || as(a, feature.AddUniqueIndex) == as(b, feature.AddUniqueIndex)
}

// hasForm reports whether f or one of its variants has that signature.
func hasForm(f *rundir.Finding, signature string) bool {
	return slices.ContainsFunc(f.Forms(), func(v rundir.Variant) bool { return v.Signature == signature })
}

// shows is hasForm that also counts the other guarantees which f's run broke.
func shows(f *rundir.Finding, signature string) bool {
	return hasForm(f, signature) || slices.ContainsFunc(f.Others, func(o oracle.Finding) bool { return o.Signature == signature })
}

// sameBug reports whether two minimized findings go in one group. A known one never takes in a new one.
func sameBug(a, b *rundir.Finding) bool {
	related := shows(a, b.Signature) || shows(b, a.Signature)
	return related && sameFeatures(groupingFeatures(a.Features), groupingFeatures(b.Features)) && (a.Known == nil) == (b.Known == nil)
}

// represents reports whether g makes f needless in the list.
func represents(g, f *rundir.Finding) bool {
	switch {
	case g.Status == rundir.Minimized && f.Status == rundir.Minimized:
		return sameBug(g, f)
	case g.Status == rundir.Minimized && f.Status == rundir.Unrepeated:
		// A server's death is reported by every scenario that was on it.
		covering, _ := probableGroup([]*rundir.Finding{g}, f)
		return covering != nil || (f.Kind == oracle.Crash && g.Signature == f.Signature)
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

// mergeInto makes g stand for f as well. It keeps g's name.
func mergeInto(g, f *rundir.Finding) {
	shown, other := *g, *f
	if f.Status == rundir.Minimized && f.Signature == g.Signature && f.Tries >= g.Tries && better(f, g) {
		shown, other = other, shown
	}
	if other.Status == rundir.Minimized {
		forms := other.Forms()
		forms[0].Scenario = other.Scenario.String()
		for _, form := range forms {
			same := func(v rundir.Variant) bool { return v.Signature == form.Signature && v.Features == form.Features }
			if !slices.ContainsFunc(shown.Forms(), same) {
				shown.Variants = append(slices.Clip(shown.Variants), form)
			}
		}
	}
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
