package plain

import (
	"errors"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/report/repro"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// leasesEnd is how a person knows that a node has lost its leases.
const leasesEnd = "Wait until information_schema.TIDB_SERVERS_INFO no longer lists it, which takes up to 90 s."

// ErrByHand is why a plan that is ByHand has no program.
var ErrByHand = errors.New("a program with only a MySQL connection cannot crash or freeze a node; the SQL steps say how")

func isNodeFault(s *repro.Step) bool { return s.Action == repro.Control && s.Verb.IsNodeFault() }

// ByHand reports whether a person must signal the servers' processes, so that no program can run the steps.
func (p *Plan) ByHand() bool { return slices.ContainsFunc(p.Reproducer.Steps, isNodeFault) }

func (p *planner) nodeFault(s *repro.Step) {
	switch was := p.down[s.Node]; {
	case s.Verb == script.Freeze:
		p.begin("", "Freeze %s: kill -STOP its tidb-server. %s", s.Node, leasesEnd)
	case s.Verb == script.Thaw:
		p.begin("", "Thaw %s: kill -CONT its tidb-server.", s.Node)
	case s.Verb == script.Crash:
		p.begin("", "Crash %s: kill -KILL its tidb-server. %s", s.Node, leasesEnd)
	case was == script.Crashed:
		p.begin("", "Start %s again.", s.Node)
	default:
		p.begin("", "Restart %s: kill -KILL its tidb-server. %s Then start it again.", s.Node, leasesEnd)
	}
	p.down.Apply(script.Op{Verb: s.Verb, Node: s.Node})
}

// placement says to which node each session connects. A job's session may as well be on any that stays up.
func (p *Plan) placement() (lines []string) {
	var faulted []string
	for _, s := range p.Reproducer.Steps {
		if isNodeFault(s) && !slices.Contains(faulted, s.Node.String()) {
			faulted = append(faulted, s.Node.String())
		}
	}
	if faulted == nil {
		return nil
	}
	lines = []string{"This needs several tidb-server processes on one cluster, with n1 as the DDL owner."}
	for _, node := range faulted {
		var clients []string
		for _, s := range p.Reproducer.Steps {
			own := s.Session == repro.SetupSession || s.Session == repro.CheckSession
			if !s.Job && !own && s.Action != repro.Control && s.Node.String() == node && !slices.Contains(clients, s.Session) {
				clients = append(clients, s.Session)
			}
		}
		if clients != nil {
			lines = append(lines, "Connect "+strings.Join(clients, ", ")+" to "+node+", each when it is first named, but before a freeze.")
		}
	}
	return append(lines, "Connect every other session to a node besides "+strings.Join(faulted, " and ")+".")
}
