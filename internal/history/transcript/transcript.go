// Package transcript tells a run in words. It leaves out ids and times, so the
// transcripts of two runs differ only where the database did.
package transcript

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/outline"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

// mostRows is how many rows of one result are shown.
const mostRows = 20

// String returns each step, numbered from 1, with what came of it below.
func String(t *trace.Trace) string {
	var b strings.Builder
	line := func(format string, args ...any) { b.WriteString(printable.Line(fmt.Sprintf(format, args...)) + "\n") }
	end := len(t.Steps) // the check that follows raw SQL is implied too, but is not the end
	for end > 0 && t.Steps[end-1].Implied {
		end--
	}
	for i, step := range t.Steps {
		if i == end {
			line("     -- the end of the scenario")
		}
		line("%3d  %s", i+1, step.Op)
		for _, event := range Events(step) {
			line("       %s", event.Text)
		}
	}
	if t.Crash != nil {
		line("     -- %s", Crash(t.Crash))
		for text := range strings.Lines(t.Crash.Log) {
			line("       %s", strings.TrimRight(text, "\r\n"))
		}
	} else if !t.Finished {
		line("     -- the run stopped before its last check")
	}
	return b.String()
}

// Crash says in a line what happened to the server.
func Crash(c *trace.Crash) string {
	text := "the server's log has a panic"
	if c.Died {
		text = "the server died"
	}
	if c.Site != "" {
		text += " in " + c.Site
	}
	return text
}

// Event is one thing that came of a step.
type Event struct {
	Text    string
	Failed  bool       // it is an SQL error
	Job     *trace.Job // the state that a job changed to
	Arrived string     // the client whose blocked statement returned
}

// Events returns what came of a step, in order.
func Events(step trace.Step) []Event {
	var events []Event
	say := func(text string) { events = append(events, Event{Text: text}) }
	if raw, ok := step.Op.SQL.(*ast.Raw); ok {
		if o := outline.Of(raw); words.Of(o.Statement).Starts("set", "savepoint", "release", "rollback to") && step.Op.Verb != script.Submit {
			say(raw.Why) // the row model follows most of these
		} else if o.Statement == ast.Statement(raw) || step.Op.Verb == script.Exec && ast.IsDDL(o.Statement) {
			say(explained("not modelled", raw.Why))
		} else if o.Obstacles != nil {
			say(explained("opaque to the row model", strings.Join(o.Obstacles, "; ")))
		}
	}
	if step.Outcome != trace.Ran {
		say(explained(step.Outcome.String(), step.Note))
	} else if step.Note != "" {
		say(step.Note)
	}
	if r := step.Result; r != nil {
		_, reads := step.Op.SQL.(*ast.Select)
		events = append(events, Event{Text: result(*r, reads, ast.IsWrite(step.Op.SQL)), Failed: r.Err != nil})
	}
	for _, u := range step.Updates {
		for _, j := range u.Jobs {
			events = append(events, Event{Text: j.Name + ": " + State(j), Failed: j.Ended() && j.Err != nil, Job: &j})
		}
		for _, late := range u.Arrivals {
			text := late.Client + " is no longer blocked: " + result(late.Result, false, false)
			events = append(events, Event{Text: text, Failed: late.Result.Err != nil, Arrived: late.Client})
		}
	}
	for _, view := range step.Views {
		if len(view.Tables) == 0 {
			say(view.Node.String() + ": no tables")
		}
		for _, table := range view.Tables {
			say(view.Node.String() + ": " + observed(table))
		}
	}
	return slices.CompactFunc(events, func(a, b Event) bool { return a.Text == b.Text })
}

// State describes a job, as in "write-only, rolling back".
func State(j trace.Job) string {
	switch {
	case j.Ended() && j.Err != nil:
		return "failed with " + j.Err.String()
	case j.Ended():
		return script.Done.String()
	}
	text := j.Phase.String()
	if j.RollingBack {
		text += ", rolling back"
	}
	if j.Paused {
		text += ", paused"
	}
	if j.WaitsForLock {
		text += ", waiting for a row lock"
	}
	return text
}

func explained(what, why string) string {
	if why == "" {
		return what
	}
	return what + ": " + why
}

func result(r trace.Result, reads, writes bool) string {
	switch {
	case r.Err != nil:
		return r.Err.String()
	case len(r.Rows) > 0:
		rows := trace.SortedRows(r.Rows)
		if len(rows) > mostRows {
			rows = append(rows[:mostRows], "…")
		}
		return printable.Plural(len(r.Rows), "row") + ": " + strings.Join(rows, ", ")
	case reads:
		return "no rows"
	case writes || r.Affected != 0:
		return "ok, " + printable.Plural(int(r.Affected), "row") + " affected"
	}
	return "ok"
}

func observed(table trace.TableView) string {
	text := "table " + table.Name + " has " + printable.Plural(len(table.Scan.Rows), "row")
	if table.Scan.Err != nil {
		text = "table " + table.Name + " gives " + table.Scan.Err.String()
	}
	var indexes []string
	verdicts := map[string]string{}
	for _, p := range table.Probes {
		if verdicts[p.Index] == "" {
			indexes, verdicts[p.Index] = append(indexes, p.Index), "agrees"
		}
		if (p.ViaIndex.Err == nil) != (p.ViaTable.Err == nil) || !slices.Equal(trace.SortedRows(p.ViaIndex.Rows), trace.SortedRows(p.ViaTable.Rows)) {
			verdicts[p.Index] = "differs"
		}
	}
	for _, index := range indexes {
		if index == "" {
			text += "; the planner's choice " + verdicts[index]
		} else {
			text += "; index " + index + " " + verdicts[index]
		}
	}
	if table.Audit != nil {
		text += "; the server's own check gives " + table.Audit.String()
	}
	return text
}
