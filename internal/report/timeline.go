package report

import (
	"cmp"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/history/transcript"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

// mostText bounds one line of a timeline. The transcript has the whole.
const mostText = 400

// timeline is a history as a grid. Time runs down, which leaves each line room for its SQL.
type timeline struct {
	Lanes []*lane
	Steps []timelineStep
}

type laneKind string

const (
	jobLane    laneKind = "job"
	clientLane laneKind = "client"
	nodeLane   laneKind = "node"
)

type lane struct {
	Kind laneKind
	Name string
	Node script.Node

	band  band // what the lane is in now
	drawn band // what it was in on the line above
	mark  mark // for the next line alone

	resting          band // what a blocked client goes back to
	held, unlabelled bool
}

// band is a stretch of a lane. Style is a class of the style sheet; the zero band is empty.
type band struct{ Style, Label string }

// mark is something that happened in a lane at one moment.
type mark struct {
	Label string
	Fault bool
}

type timelineStep struct {
	Number  int
	Implied bool
	Lines   []timelineLine   // the operation, then what came of it
	Broke   []oracle.Finding // the guarantees that this step showed to be broken
	Trailer []cell           // the lanes beside Broke
}

type timelineLine struct {
	Cells  []cell
	Text   string
	Failed bool
	Result string // an operation's plain success, which needs no line of its own
}

type cell struct {
	Band             band
	Starts, Labelled bool
	Mark             mark
}

func newTimeline(record *trace.Trace, findings []oracle.Finding) *timeline {
	t := &timeline{}
	t.addLanes(record)
	for i, step := range record.Steps {
		s := timelineStep{Number: i + 1, Implied: step.Implied}
		t.operate(step)
		s.Lines = append(s.Lines, timelineLine{Cells: t.draw(), Text: printable.Clip(step.Op.String(), mostText)})
		for _, event := range transcript.Events(step) {
			if step.Op.Verb == script.Submit && event.Job != nil && event.Job.Name == step.Op.Job && transcript.State(*event.Job) == script.Queued.String() {
				continue // the band has just said so
			}
			if len(s.Lines) == 1 && s.Lines[0].Result == "" && strings.HasPrefix(event.Text, "ok") && event.Job == nil && event.Arrived == "" {
				s.Lines[0].Result = event.Text
				continue
			}
			t.observe(event)
			s.Lines = append(s.Lines, timelineLine{Cells: t.draw(), Text: printable.Clip(event.Text, mostText), Failed: event.Failed})
		}
		for _, f := range findings {
			if min(max(f.Step, 0), len(record.Steps)-1) == i {
				s.Broke = append(s.Broke, f)
			}
		}
		if s.Broke != nil {
			s.Trailer = t.draw()
		}
		t.Steps = append(t.Steps, s)
	}
	return t
}

func (t *timeline) addLanes(record *trace.Trace) {
	add := func(kind laneKind, name string, node script.Node) {
		if t.lane(kind, name) == nil {
			t.Lanes = append(t.Lanes, &lane{Kind: kind, Name: name, Node: node})
		}
	}
	for _, step := range record.Steps {
		op := step.Op
		add(nodeLane, op.Node.String(), op.Node)
		switch op.Verb {
		case script.Submit:
			add(jobLane, op.Job, op.Node)
		case script.Exec:
			add(clientLane, op.Client, op.Node)
		default:
		}
		for _, view := range step.Views {
			add(nodeLane, view.Node.String(), view.Node)
		}
	}
	order := []laneKind{jobLane, clientLane, nodeLane}
	slices.SortStableFunc(t.Lanes, func(a, b *lane) int {
		if a.Kind == nodeLane && b.Kind == nodeLane {
			return cmp.Compare(a.Node, b.Node)
		}
		return cmp.Compare(slices.Index(order, a.Kind), slices.Index(order, b.Kind))
	})
}

func (t *timeline) lane(kind laneKind, name string) *lane {
	if i := slices.IndexFunc(t.Lanes, func(l *lane) bool { return l.Kind == kind && l.Name == name }); i >= 0 {
		return t.Lanes[i]
	}
	return nil
}

// operate puts a step's own act on the lanes. What was skipped leaves no mark.
func (t *timeline) operate(step trace.Step) {
	op := step.Op
	if step.Outcome == trace.Skipped {
		return
	}
	job, node := t.lane(jobLane, op.Job), t.lane(nodeLane, op.Node.String())
	fault := mark{Label: op.Verb.String(), Fault: true}
	switch op.Verb {
	case script.Submit:
		job.band = jobBand(trace.Job{})
	case script.Exec:
		t.lane(clientLane, op.Client).exec(step)
	case script.Cancel, script.Kill, script.Pause, script.Resume:
		job.mark = fault
	case script.Hold, script.Release:
		job.mark, job.held = fault, op.Verb == script.Hold && step.Outcome == trace.Ran
	case script.Lag:
		node.mark, node.band = fault, band{"waiting", "lagging"}
	case script.Freeze:
		node.mark, node.band = fault, band{"waiting", "frozen"}
	case script.Sync, script.Thaw:
		node.mark, node.band = fault, band{}
	case script.Crash, script.Restart:
		if node.mark, node.band = fault, (band{}); op.Verb == script.Crash {
			node.band = band{"failed", "down"}
		}
		for _, l := range t.Lanes {
			if l.Kind == clientLane && l.Node == op.Node {
				l.band, l.resting = band{}, band{}
			}
		}
	case script.FlipOwner:
		// The history does not say which node was the owner.
		for _, l := range t.Lanes {
			if l.Kind == nodeLane {
				l.mark = fault
			}
		}
	case script.Check:
		for _, view := range step.Views {
			t.lane(nodeLane, view.Node.String()).mark = mark{Label: "check"}
		}
	default:
	}
}

func (l *lane) exec(step trace.Step) {
	keyword, _, _ := strings.Cut(step.Op.SQL.String(), " ")
	l.mark = mark{Label: printable.Clip(strings.ToUpper(keyword), 10)}
	switch step.Op.SQL.(type) {
	case *ast.Begin:
		l.band = band{"transaction", "transaction"}
	case *ast.Commit, *ast.Rollback:
		l.band = band{}
	}
	if step.Outcome == trace.Blocked {
		l.resting, l.band = l.band, band{"waiting", "blocked"}
	}
}

func (t *timeline) observe(event transcript.Event) {
	if event.Job != nil {
		if l := t.lane(jobLane, event.Job.Name); l != nil {
			l.band = jobBand(*event.Job)
		}
	} else if l := t.lane(clientLane, event.Arrived); l != nil {
		l.band, l.mark = l.resting, mark{Label: "returns"}
	}
}

func jobBand(j trace.Job) band {
	switch {
	case j.Ended() && j.Err != nil:
		return band{"failed", "failed"}
	case j.RollingBack && !j.Ended():
		return band{j.Phase.String() + " undoing", "↩ " + j.Phase.String()}
	case j.Paused && !j.Ended():
		return band{"waiting", "paused"}
	}
	return band{j.Phase.String(), j.Phase.String()}
}

// draw returns the next line's cells.
func (t *timeline) draw() []cell {
	cells := make([]cell, len(t.Lanes))
	for i, l := range t.Lanes {
		shown := l.band
		if l.held && shown.Style != "" {
			shown = band{shown.Style + " held", "held"}
		}
		starts := shown != l.drawn
		// A mark takes the place of a band's label, which then waits for a free line.
		l.unlabelled = starts || l.unlabelled
		cells[i] = cell{Band: shown, Starts: starts, Labelled: l.unlabelled && l.mark == mark{}, Mark: l.mark}
		l.drawn, l.mark, l.unlabelled = shown, mark{}, l.unlabelled && !cells[i].Labelled
		// A job's last band is one line long.
		if l.band.Style == "failed" || l.band.Style == script.Done.String() {
			l.band = band{}
		}
	}
	return cells
}
