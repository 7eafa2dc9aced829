package plain

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

// SQL returns the steps under their title and origin.
func (p *Plan) SQL() string {
	var b strings.Builder
	for _, line := range p.heading() {
		b.WriteString(comment("--", line))
	}
	return b.String() + "--\n" + p.Steps()
}

// Steps returns the steps for a person with some mysql prompts.
func (p *Plan) Steps() string {
	w := &sqlWriter{setup: p.setup, gates: map[string]int{}}
	for i, s := range p.steps {
		w.WriteString("\n")
		w.say("%d. %s", i+1, s.says)
		if i == 0 {
			w.line(w.setup, "CREATE DATABASE repro CHARACTER SET utf8mb4 COLLATE utf8mb4_bin", "")
			w.WriteString("/* each session */ USE repro;\n")
		}
		for _, o := range s.ops {
			w.op(o)
		}
	}
	intro := comment("--", "Run each line in the session that it names: "+strings.Join(w.sessions, ", ")+".")
	for _, line := range p.placement() {
		intro += comment("--", line)
	}
	if len(w.gates) > 0 {
		intro += "-- A gate is an open transaction, whose metadata lock holds a DDL job after its next change.\n" +
			"-- Opening a new gate and ending the old one lets the job make one more. Give it a second each time.\n"
	}
	return intro + w.String()
}

type sqlWriter struct {
	strings.Builder
	setup    string
	sessions []string
	gates    map[string]int // which of a gate's two sessions is open
}

// comment returns text as a comment of one line, whatever it holds.
func comment(marker, text string) string {
	return marker + " " + strings.ReplaceAll(printable.Line(text), "\uFEFF", `\ufeff`) + "\n"
}

func (w *sqlWriter) say(format string, args ...any) {
	w.WriteString(comment("--", fmt.Sprintf(format, args...)))
}

func (w *sqlWriter) line(session, sql, remark string) {
	if !slices.Contains(w.sessions, session) {
		w.sessions = append(w.sessions, session)
	}
	if list := words.Split(sql); len(list) > 0 {
		sql = sql[:list[len(list)-1].End] // a closing comment would swallow the semicolon
	}
	fmt.Fprintf(w, "/* %s */ %s;", session, sql)
	if remark == "" {
		w.WriteString("\n")
	} else {
		w.WriteString(comment("  --", remark))
	}
}

func (w *sqlWriter) op(o *op) {
	switch o.kind {
	case run:
		w.line(o.session, o.sql, "")
		w.result(o, "")
	case block:
		if o.state == script.Frozen.String() {
			w.line(o.session, o.sql, "waits for its frozen node")
		} else {
			w.line(o.session, o.sql, "waits for a lock")
		}
	case submit:
		if o.source == nil {
			w.line(o.session, o.sql, "does not return yet")
		} else {
			w.line(o.session, o.sql, "")
			w.result(o, "")
		}
	case wait, mustEnd:
		w.result(o, o.session)
	case open:
		w.open(o.session, "")
	case await:
		if o.state != "" {
			w.say("%s stops at %s.", o.session, o.state)
		}
	case hold, advance, publish, finish, stall:
		w.turn(o)
	case admin:
		w.line(w.setup, "ADMIN SHOW DDL JOBS", "note the JOB_ID of "+o.session)
		w.line(w.setup, "ADMIN "+o.sql+" DDL JOBS job_id", "")
	case kill:
		w.line(w.setup, "SHOW PROCESSLIST", "note the Id of "+o.session)
		w.line(w.setup, "KILL TIDB QUERY id", "")
	case restore:
		w.say("The next line changes %s for the whole server. Set it back afterwards.", o.session)
	}
}

// turn writes out what player.Run.Hold does, as often as it is done.
func (w *sqlWriter) turn(o *op) {
	names := slices.Sorted(maps.Keys(o.gates))
	for turn := 1; turn <= o.turns; turn++ {
		for _, name := range names {
			w.line(fmt.Sprint(name, w.gates[name]%2+1), "BEGIN; SELECT 1 FROM "+o.gates[name]+" LIMIT 0", "")
		}
		for i, name := range names {
			remark, next := "", w.gates[name]%2+1
			if o.kind != finish && o.state != "" && turn == o.turns && i == len(names)-1 {
				remark = o.session + ": " + o.state
			}
			w.open(name, remark)
			w.gates[name] = next
		}
	}
}

func (w *sqlWriter) open(gate, remark string) {
	if n := w.gates[gate]; n != 0 {
		w.line(fmt.Sprint(gate, n), "ROLLBACK", remark)
		w.gates[gate] = 0
	}
}

// result says what a statement gives. who is its session, if it was sent earlier.
func (w *sqlWriter) result(o *op, who string) {
	s := o.source
	if s == nil {
		return
	}
	if who != "" && (s.Want != nil || s.Came == nil || s.Came.Err == nil) {
		w.say("%s returns.", who)
	}
	switch {
	case s.Want != nil && s.Want.Broken:
		w.say("Expected: %s", expected(s))
		for i, line := range strings.Split(came(s), "\n") {
			w.say("%s %s", [...]string{"WRONG:   ", "         "}[min(i, 1)], line)
		}
	case s.Want != nil && s.Want.Kind != repro.Succeeds:
		w.say("Expected: %s", expected(s))
	case s.Came == nil || s.Want != nil:
	case s.Came.Err != nil && who != "":
		w.say("%s returns %s", who, errorText(s.Came.Err))
	case s.Came.Err != nil:
		w.say("Gives %s", errorText(s.Came.Err))
	case len(s.Came.Rows) > 0 || o.kept:
		w.say("Gives %s", rowsText(s.Came.Rows))
	}
}

// heading returns what the reproducer is of, and how far it can be trusted.
func (p *Plan) heading() (lines []string) {
	for _, line := range [...]string{p.Title, p.Source} {
		if line != "" {
			lines = append(lines, line)
		}
	}
	if p.OnTiDB() {
		release, _, _ := strings.Cut(strings.TrimSpace(p.Engine.Version), "\n")
		what := "Seen"
		if p.Finding == nil {
			what = "The scenario passes"
		}
		lines = append(lines, what+" on TiDB "+strings.TrimPrefix(release, "Release Version: ")+".")
	}
	return append(lines, p.Status())
}

// Status says in a sentence whether the steps have been run, and what came of it.
func (p *Plan) Status() string {
	switch {
	case p.Engine.Name == "":
		return "These steps have not been run. They suppose the phases of TiDB 8.5, and that no statement waits for a row lock."
	case !p.OnTiDB():
		return "These steps follow a run on ddlfuzz's simulator, and have not been run on TiDB."
	case p.Trial == nil || p.ByHand():
		return "These steps follow a run of the scenario, and have not been run as they stand."
	case !p.Trial.Confirmed:
		return "NOT CONFIRMED: ddlfuzz tried these steps, and " + p.Trial.Why + "."
	case p.Finding == nil:
		return "Confirmed: ddlfuzz ran these steps, and each gave what is expected."
	}
	return "Confirmed: ddlfuzz ran these steps, and got the wrong result."
}

// shownRows bounds the rows that a comment lists.
const shownRows = 20

func rowsText(rows []trace.Row) string {
	if len(rows) == 0 {
		return "no rows"
	}
	text := strings.Join(trace.SortedRows(rows)[:min(len(rows), shownRows)], ", ")
	if len(rows) > shownRows {
		text += fmt.Sprintf(" and %d more", len(rows)-shownRows)
	}
	return text
}

// The run had its own names for the database, and for a rebuilt table.
var (
	runDatabase = regexp.MustCompile(`\bddlfuzz_[a-z0-9]+_\d+\b`)
	runCopy     = regexp.MustCompile(`\bddlfuzz_copy_\d+`)
)

func errorText(err *trace.Error) string {
	return fmt.Sprintf("ERROR %d: %s", err.Code, runDatabase.ReplaceAllString(runCopy.ReplaceAllString(err.Message, "rebuilt"), "repro"))
}
