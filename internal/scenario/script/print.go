package script

import (
	"strconv"
	"strings"
)

// String returns the canonical text of the scenario.
func (s *Script) String() string {
	var b strings.Builder
	for _, h := range s.Headers {
		b.WriteString(strings.TrimSpace("#! "+h.Key+": "+h.Value) + "\n")
	}
	for _, op := range s.Ops {
		b.WriteString(op.String() + "\n")
	}
	return b.String()
}

func (n Node) String() string { return "n" + strconv.Itoa(int(n)+1) }

// String returns the operation's canonical line.
func (op Op) String() string {
	verb := op.Verb.String()
	switch op.Verb {
	case Setup:
		return verb + " " + op.SQL.String()
	case Submit:
		return verb + " " + placed(op.Job, op.Node) + " " + op.SQL.String()
	case Exec:
		return verb + " " + placed(op.Client, op.Node) + " " + op.SQL.String()
	case Advance:
		return verb + " " + op.Job + " " + op.Phase.String()
	case Lag, Sync, Crash, Restart, Freeze, Thaw:
		return verb + " " + op.Node.String()
	case Expect:
		return verb + " " + op.Want.String()
	case Step, Cancel, Kill, Pause, Resume, Hold, Release:
		return verb + " " + op.Job
	case FlipOwner, Check:
	}
	return verb
}

func placed(name string, node Node) string {
	if node == 0 {
		return name
	}
	return name + "@" + node.String()
}

func (e *Expectation) String() string {
	switch e.Kind {
	case ExpectOK:
	case ExpectError:
		return "error " + strconv.Itoa(int(e.Code))
	case ExpectBlocked:
		return "blocked"
	case ExpectRows:
		rows := make([]string, len(e.Rows))
		for i, row := range e.Rows {
			values := make([]string, len(row))
			for j, v := range row {
				values[j] = v.String()
			}
			rows[i] = "(" + strings.Join(values, ", ") + ")"
		}
		return strings.TrimSpace("rows " + strings.Join(rows, ", "))
	}
	return "ok"
}
