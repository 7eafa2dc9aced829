package report

import (
	"io"
	"text/template"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

// These keep a digest far below the megabyte that GitHub takes for a job's summary.
const (
	mostListed, mostInFull = 100, 10
	longestScenario        = 8000
	longestLine            = 500
)

// Digest writes a campaign's outcome in Markdown, for the summary of a CI job or a comment on a pull request.
func Digest(w io.Writer, run *rundir.Run) error {
	t := template.Must(template.New("digest.md").Funcs(template.FuncMap{
		"grouped": grouped, "duration": duration, "sentence": sentence, "section": newSection,
		"prose": func(text string) string { return prose(printable.Clip(text, longestLine)) },
		"scenario": func(f *findingView) string {
			return fenced("text", printable.Clip(f.Scenario.String(), longestScenario))
		},
	}).ParseFS(templates, "templates/digest.md"))
	p, err := newPage(run)
	if err != nil {
		return err
	}
	return write(w, "summary in Markdown", t, p)
}

// section is one list of findings. Those that are InFull are shown with their scenarios.
type section struct {
	Heading        string
	InFull, Listed []*findingView
	More           int
}

func newSection(heading string, inFull bool, findings []*findingView) section {
	s := section{Heading: heading, Listed: findings[:min(len(findings), mostListed)]}
	if s.More = len(findings) - len(s.Listed); inFull {
		s.InFull = findings[:min(len(findings), mostInFull)]
	}
	return s
}
