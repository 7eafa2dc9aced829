package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/template"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro/plain"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

// Markdown writes a bug report under the headings of TiDB's issue template.
func Markdown(w io.Writer, run *rundir.Run, f *rundir.Finding) error {
	t := template.Must(template.New("bug.md").Funcs(template.FuncMap{
		"prose": prose, "fenced": fenced, "diff": diff, "fromOne": fromOne, "hasControls": hasControls,
	}).ParseFS(templates, "templates/bug.md"))
	on := serverOf(run, f)
	var guarantees []string
	for _, b := range broken(f) {
		if g := cmp.Or(b.Kind.Guarantee(), string(b.Kind)); !slices.Contains(guarantees, g) {
			guarantees = append(guarantees, g)
		}
	}
	plan, unwritable := f.Plan()
	if on.family() == "postgres" {
		unwritable = nil
	}
	return write(w, "bug report", t, struct {
		*rundir.Finding
		Server     server
		Broken     []oracle.Finding
		Guarantees []string
		Command    string
		// Plan leads the report, unless it is nil or was tried in vain.
		Plan         *plain.Plan
		Leads        bool
		Unwritable   error
		Program, Log string
		Testkit      testkitTest
		// Since names the baseline.
		Since string
	}{
		f, on, broken(f), guarantees, replayCommand(on.someTarget(f), "bug.scenario"),
		plan, plan != nil && (plan.Trial == nil || plan.Trial.Confirmed || plan.ByHand()), unwritable, f.Name + ProgramSuffix, panicLog(f), testkitOf(f),
		cmp.Or(run.Baseline, &rundir.Subject{}).Describe(),
	})
}

// panicLog returns the start of what the server logged of a panic, or "".
func panicLog(f *rundir.Finding) string {
	const most = 2000
	if crash := opaque.Unwrap(f.History).Crash; crash != nil {
		return printable.Clip(crash.Log, most)
	}
	return ""
}

func fromOne(index int) int { return index + 1 }

// hasControls reports whether text is shown otherwise than it is. SQL has no escape for most control characters.
func hasControls(text string) bool { return printable.Text(text) != text }

// prose makes text inert on one line of Markdown: no markup, no link, and no
// mention that would notify a stranger once the report is filed.
func prose(text string) string {
	var b strings.Builder
	for _, r := range printable.OneLine(text) {
		if strings.ContainsRune("\\`*_[]<>&|~#!$", r) {
			b.WriteByte('\\')
		}
		b.WriteRune(r)
		if r == '@' {
			b.WriteString("&#8203;")
		}
	}
	return b.String()
}

// fenced returns a code block whose fence is longer than any run of backquotes inside it.
func fenced(language, text string) string {
	longest, run := 2, 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	return fence + language + "\n" + strings.TrimRight(text, "\n") + "\n" + fence
}

// diff returns the rows that were compared, or "" if the evidence is not rows.
func diff(f oracle.Finding) string {
	c := compare(f)
	if c == nil {
		return ""
	}
	var b strings.Builder
	if c.Want.Name != "" {
		fmt.Fprintf(&b, "--- %s\n", c.Want.Name)
	}
	fmt.Fprintf(&b, "+++ %s\n", c.Got.Name)
	for _, p := range c.Pairs {
		sign := " "
		if !p.Got {
			sign = "-"
		} else if !p.Want {
			sign = "+"
		}
		fmt.Fprintf(&b, "%s %s\n", sign, strings.ReplaceAll(p.Row, "\n", `\n`))
	}
	if c.MoreDiffering+c.MoreEqual > 0 {
		fmt.Fprintf(&b, "  … and %d more rows that differ, and %d more that are equal\n", c.MoreDiffering, c.MoreEqual)
	}
	return b.String()
}
