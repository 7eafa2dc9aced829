package report

import (
	"cmp"
	"fmt"
	"html/template"
	"io"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

// HTML writes the campaign's report as one page that loads nothing and runs no script.
func HTML(w io.Writer, run *rundir.Run) error {
	t := template.Must(template.New("page.html").Funcs(template.FuncMap{
		"grouped": grouped, "duration": duration, "fromOne": fromOne, "compare": compare, "webLink": webLink,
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
	Server     server
	Groups     [][]*findingView // by signature
	Views      []*findingView   // in the order of Groups
	New, Known int
	Chart      *chart
	Table      reachTable
}

type findingView struct {
	*rundir.Finding
	Number            int
	Server            server
	Broken            []oracle.Finding
	Timeline          *timeline
	Command           string
	BugReport, GoTest string
}

func newPage(run *rundir.Run) (*page, error) {
	p := &page{Run: run, Server: server{run.Engine}, Table: newReachTable(run.Reach)}
	findings := slices.Clone(run.Findings)
	slices.SortStableFunc(findings, func(a, b *rundir.Finding) int { return cmp.Compare(urgency(a), urgency(b)) })
	for _, f := range findings {
		view, err := newFindingView(run, f)
		if err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(p.Groups, func(g []*findingView) bool { return g[0].Signature == f.Signature }); i >= 0 {
			p.Groups[i] = append(p.Groups[i], view)
		} else {
			p.Groups = append(p.Groups, []*findingView{view})
		}
		if f.Known != nil {
			p.Known++
		}
	}
	p.New, p.Views = len(findings)-p.Known, slices.Concat(p.Groups...)
	for i, view := range p.Views {
		view.Number = i + 1
	}
	p.Chart = newChart(run, p.Views)
	return p, nil
}

// urgency puts first what is new and repeats.
func urgency(f *rundir.Finding) int {
	switch {
	case f.Known != nil:
		return 2
	case f.Status != rundir.Minimized:
		return 1
	}
	return 0
}

func newFindingView(run *rundir.Run, f *rundir.Finding) (*findingView, error) {
	var bugReport, goTest strings.Builder
	if err := Markdown(&bugReport, run, f); err != nil {
		return nil, err
	}
	if err := GoTest(&goTest, run, f); err != nil {
		return nil, err
	}
	on := serverOf(run, f)
	// The folder keeps a server's address without its user.
	target := cmp.Or(strings.Replace(run.Target, "://", "://USER@", 1), on.someTarget())
	return &findingView{
		Finding: f, Server: on, Broken: broken(f), Timeline: newTimeline(opaque.Unwrap(f.History), broken(f)),
		Command:   replayCommand(target, "findings/"+f.Name+".scenario"),
		BugReport: bugReport.String(), GoTest: goTest.String(),
	}, nil
}
