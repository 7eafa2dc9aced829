package report

import (
	"cmp"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/baseline"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/known"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

// HTML writes the campaign's report as one page that loads nothing and runs no script.
func HTML(w io.Writer, run *rundir.Run) error {
	t := template.Must(template.New("page.html").Funcs(template.FuncMap{
		"grouped": grouped, "duration": duration, "fromOne": fromOne, "compare": compare, "webLink": webLink, "sentence": sentence,
		"wide":    func(n int) int64 { return int64(n) },
		"percent": func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) },
	}).ParseFS(templates, "templates/*.html", "templates/style.css"))
	p, err := newPage(run)
	if err != nil {
		return err
	}
	return write(w, "HTML report", t, p)
}

type page struct {
	*rundir.Run
	Server                server
	Views                 []*findingView // in the order of the lists below
	New, Untriaged, Known []*findingView
	// With a baseline, Changes is set, and these lists take the place of those.
	Regressions, Undecided, Older []*findingView
	Changes                       *rundir.Changes
	Chart                         *chart
	Table                         reachTable
	Focused                       []focusView
}

// novelty is what triage has made of a finding.
type novelty string

const (
	newBug    novelty = "new"
	untriaged novelty = "untriaged"
	knownBug  novelty = "known"

	regression novelty = "regression"
	undecided  novelty = "undecided"
	olderBug   novelty = "older"
)

func noveltyOf(run *rundir.Run, f *rundir.Finding) novelty {
	switch {
	case f.Baseline.Is(baseline.Regression):
		return regression
	case f.Baseline.Is(baseline.Older):
		return olderBug
	case run.Baseline != nil:
		return undecided
	case f.Status == rundir.Untriaged:
		return untriaged
	case f.Known != nil:
		return knownBug
	}
	return newBug
}

type findingView struct {
	*rundir.Finding
	Number            int
	Novelty           novelty
	Window            string
	Server            server
	Broken            []oracle.Finding
	Timeline          *timeline
	Command           string
	BugReport, GoTest string
}

func newPage(run *rundir.Run) (*page, error) {
	p := &page{Run: run, Server: server{run.Engine}, Table: newReachTable(run.Reach), Focused: newFocusViews(run.Focus), Changes: run.Changes()}
	var unrepeated []*findingView
	for _, f := range run.Findings {
		view, err := newFindingView(run, f)
		switch {
		case err != nil:
			return nil, err
		case view.Novelty == regression:
			p.Regressions = append(p.Regressions, view)
		case view.Novelty == undecided:
			p.Undecided = append(p.Undecided, view)
		case view.Novelty == olderBug:
			p.Older = append(p.Older, view)
		case view.Novelty == knownBug:
			p.Known = append(p.Known, view)
		case view.Novelty == untriaged:
			p.Untriaged = append(p.Untriaged, view)
		case f.Status == rundir.Unrepeated:
			unrepeated = append(unrepeated, view)
		default:
			p.New = append(p.New, view)
		}
	}
	p.New = append(p.New, unrepeated...)
	p.Views = slices.Concat(p.New, p.Untriaged, p.Known, p.Regressions, p.Undecided, p.Older)
	for i, view := range p.Views {
		view.Number = i + 1
	}
	p.Chart = newChart(run, p.Views)
	return p, nil
}

// Outcome is the page's headline. It never says that nothing is new while a finding awaits triage.
func (p *page) Outcome() string {
	if p.Changes != nil {
		return p.Changes.Counts.String()
	}
	lead, rest := "No findings", []string(nil)
	switch {
	case p.New != nil:
		lead = printable.Plural(int64(len(p.New)), "new finding")
		if p.Untriaged != nil {
			rest = append(rest, fmt.Sprintf("%d untriaged", len(p.Untriaged)))
		}
	case p.Untriaged != nil:
		lead = printable.Plural(int64(len(p.Untriaged)), "untriaged finding")
	case p.Known != nil:
		lead = "No new findings"
	case !p.Reach.MidJob():
		lead = "Nothing reached"
	}
	if p.Known != nil {
		rest = append(rest, fmt.Sprintf("%d known", len(p.Known)))
	}
	if rest == nil {
		return lead
	}
	return lead + " (" + strings.Join(rest, ", ") + ")"
}

// NotLive returns the known bugs that are fixed in this build, or could not be retested on it.
func (p *page) NotLive() []known.Retest {
	return slices.DeleteFunc(slices.Clone(p.KnownBugs), func(r known.Retest) bool { return r.State == known.Live })
}

func newFindingView(run *rundir.Run, f *rundir.Finding) (*findingView, error) {
	if f.Status == rundir.Untriaged {
		// Whatever it matches in the known list, it may yet be a new bug with an old symptom.
		unmatched := *f
		unmatched.Known = nil
		f = &unmatched
	}
	var bugReport, goTest strings.Builder
	if err := Markdown(&bugReport, run, f); err != nil {
		return nil, err
	}
	if err := GoTest(&goTest, run, f); err != nil {
		return nil, err
	}
	on := serverOf(run, f)
	// The folder keeps a server's address without its user.
	target := cmp.Or(strings.Replace(run.Target, "://", "://USER@", 1), on.someTarget(f))
	return &findingView{
		Finding: f, Novelty: noveltyOf(run, f), Window: window(f), Server: on,
		Broken: broken(f), Timeline: newTimeline(opaque.Unwrap(f.History), broken(f)),
		Command:   replayCommand(target, "findings/"+f.Name+".scenario"),
		BugReport: bugReport.String(), GoTest: goTest.String(),
	}, nil
}
