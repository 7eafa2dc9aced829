package plain

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro/plain/player"
	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// job is a schema change that has been submitted and has not ended.
type job struct {
	session string
	submit  *repro.Step
	scope   course.Scope
	// tables are those that it changes, as they were when it was sent.
	tables []trace.Table
	sent   bool
	// blocker is the session of the idle ALTER that keeps it queued, or "".
	blocker string
	// loose: nothing holds it, so its next change needs no turn of the gates. parked: it has gone on to a pause.
	loose, parked bool
	killed        bool
	state         trace.Job
}

// gate holds the jobs of one table.
type gate struct {
	name  string
	table trace.Table
}

func (p *planner) job(s *repro.Step) *job {
	return p.jobs[slices.IndexFunc(p.jobs, func(j *job) bool { return j.submit.Session == s.Session })]
}

func (p *planner) jobStep(s *repro.Step) {
	switch s.Action {
	case repro.Submit:
		p.submit(s)
	case repro.Move:
		// A job that a client keeps back gets its turn when it does move.
		if j := p.job(s); j.sent && s.State.Paused && !j.parked {
			p.begin("", "Let %s pause.", j.session)
			p.add(op{kind: stall, session: j.session, gates: p.gatesOf(j), turns: 1})
			j.parked = true
		}
	case repro.Control:
		p.control(p.job(s), s)
	case repro.Reach, repro.Return:
		if j := p.job(s); !p.runsOut(j) {
			p.change(j, s)
		}
	case repro.Run, repro.Block:
	}
}

// ahead returns the jobs that j is queued behind.
func (p *planner) ahead(j *job) []*job {
	return slices.DeleteFunc(slices.Clone(p.jobs[:slices.Index(p.jobs, j)]), func(other *job) bool { return !other.scope.Delays(j.scope) })
}

// stretch returns the steps from the i-th on in which jobs only move.
func (p *planner) stretch(i int) []*repro.Step {
	end := i
	for end < len(p.Steps) && p.Steps[end].Job && p.Steps[end].Action != repro.Submit && p.Steps[end].Action != repro.Control {
		end++
	}
	return p.Steps[i:end]
}

// changes returns a test for the steps in which a job has changed or ended.
func (j *job) changes() func(*repro.Step) bool {
	return func(s *repro.Step) bool {
		return s.Job && s.Session == j.submit.Session && (s.Action == repro.Reach || s.Action == repro.Return)
	}
}

func (j *job) ends() func(*repro.Step) bool {
	return func(s *repro.Step) bool { return j.changes()(s) && s.Action == repro.Return }
}

// wait returns the op that takes a job's result. A killed statement is not told its job's.
func (j *job) wait(s *repro.Step) op {
	if j.killed && (s.Want == nil || !s.Want.Broken) {
		s = &repro.Step{}
	}
	return op{kind: wait, session: j.session, source: s}
}

func (p *planner) submit(s *repro.Step) {
	j := &job{session: p.sessionOf(s), submit: s, scope: course.ScopeOf(s.SQL)}
	p.jobs = append(p.jobs, j)
	ahead, tables, next := p.ahead(j), p.tablesOf(j), p.stretch(p.at+1)
	if len(tables) > 0 {
		for _, earlier := range ahead {
			p.enqueue(earlier)
		}
	}
	switch {
	case len(next) > 0 && j.ends()(next[0]):
		// It was refused at once.
		p.begin("", "Run %s.", j.session)
		kind := submit
		if len(p.jobs) == 1 && !p.inTransaction(tables) {
			kind = run
		}
		p.add(op{kind: kind, session: j.session, sql: p.translate(j.session, s), source: next[0]})
		p.jobs, p.at = p.jobs[:len(p.jobs)-1], p.at+1
	case len(ahead) > 0 && len(tables) > 0:
		p.enqueue(j)
	case len(tables) == 0 || j.scope.Creates || p.inTransaction(tables) || slices.ContainsFunc(next, j.changes()):
		// It is sent when it first moves. An open transaction would hold a blocker, and so cost it that move.
	default:
		p.enqueue(j)
	}
}

func (p *planner) inTransaction(tables []trace.Table) bool {
	for _, c := range p.clients {
		if len(tables) > 0 && (c.words.Mentions(tables[0].Name) || c.words.Has("execute")) {
			return true
		}
	}
	return false
}

// tablesOf returns the tables that a job changes, of those that exist now.
func (p *planner) tablesOf(j *job) (tables []trace.Table) {
	names := j.scope.Changes
	if j.scope.Unknown {
		for _, w := range words.Of(j.submit.SQL) {
			names = append(names, w.Text)
		}
	}
	for _, name := range names {
		if t := p.Steps[p.at].Catalog.Table(name); t != nil && !slices.ContainsFunc(tables, func(other trace.Table) bool { return other.Name == name }) {
			tables = append(tables, *t)
		}
	}
	return tables
}

// current returns the name that a table has now. It may have been renamed, or replaced by another of its name.
func (p *planner) current(t trace.Table) string {
	catalog := p.Steps[p.at].Catalog
	if now := catalog.Table(t.Name); now == nil || now.ID != t.ID {
		for _, other := range catalog.Tables {
			if other.ID == t.ID && t.ID != 0 {
				return other.Name
			}
		}
	}
	return t.Name
}

func (p *planner) holds(g *gate, j *job) bool {
	return j.sent && slices.ContainsFunc(j.tables, func(t trace.Table) bool { return p.current(t) == p.current(g.table) })
}

func (p *planner) gatesOf(j *job) player.Gates {
	gates := player.Gates{}
	for _, g := range p.gates {
		if p.holds(g, j) {
			gates[g.name] = ast.Ident(p.current(g.table))
		}
	}
	return gates
}

// close gives a job that is about to be sent its gates. A lock on one of its tables is enough to hold it.
func (p *planner) close(j *job) {
	j.sent, j.tables = true, p.tablesOf(j)
	for i, t := range j.tables {
		if j.scope.Creates || i > 0 && !j.scope.InTurn && !j.scope.Unknown || slices.ContainsFunc(p.gates, func(g *gate) bool { return p.current(g.table) == t.Name }) {
			continue
		}
		name := p.own("gate")
		for n := 2; slices.ContainsFunc(p.gates, func(g *gate) bool { return g.name == name }); n++ {
			name = p.own(fmt.Sprint("gate", n, "-"))
		}
		p.gates = append(p.gates, &gate{name, t})
		p.add(op{kind: hold, gates: player.Gates{name: ast.Ident(t.Name)}, turns: 1})
	}
}

// openIdle ends the gates that hold no job any more.
func (p *planner) openIdle() {
	p.gates = slices.DeleteFunc(p.gates, func(g *gate) bool {
		idle := !slices.ContainsFunc(p.jobs, func(j *job) bool { return p.holds(g, j) })
		if idle {
			p.add(op{kind: open, session: g.name})
		}
		return idle
	})
}

// enqueue sends a job so that it stays queued. Nothing can stop its first change, so it waits behind
// a blocker, an ALTER that changes nothing. It needs none if it is to start as the jobs ahead of it end.
func (p *planner) enqueue(j *job) {
	if j.sent {
		return
	}
	ahead := p.ahead(j)
	p.begin("", "Put %s in the queue.", j.session)
	p.close(j)
	if len(j.tables) > 0 && !p.follows(j, ahead) {
		j.blocker = p.own("before-" + j.session)
		p.begin(p.lastStep(), "Put %s in the queue, behind a job that changes nothing.", j.session)
		p.add(op{kind: submit, session: j.blocker, sql: "ALTER TABLE " + ast.Ident(j.tables[0].Name) + " " + p.idleClause()})
		if len(ahead) == 0 {
			p.add(op{kind: await, session: j.blocker})
		}
	}
	p.add(op{kind: submit, session: j.session, sql: p.translate(j.session, j.submit)})
}

// lastStep makes the next begin go on with the last step.
func (p *planner) lastStep() string {
	p.extends = "the last step"
	return p.extends
}

// follows reports whether j changes as soon as the last job ahead of it has ended, or that job never does.
func (p *planner) follows(j *job, ahead []*job) bool {
	if len(ahead) == 0 {
		return false
	}
	end := slices.IndexFunc(p.Steps, ahead[len(ahead)-1].ends())
	return end < 0 || slices.ContainsFunc(p.stretch(end), j.changes())
}

func (p *planner) idleClause() string {
	if slices.ContainsFunc(p.Steps, func(s *repro.Step) bool { return words.Of(s.SQL).Has("comment") }) {
		return "ATTRIBUTES = DEFAULT"
	}
	return "COMMENT = ''"
}

func (p *planner) control(j *job, s *repro.Step) {
	p.enqueue(j)
	verb := s.Verb.String()
	p.begin("", "%s %s.", strings.ToUpper(verb[:1])+verb[1:], j.session)
	if s.Verb == script.Kill {
		p.add(op{kind: kill, session: j.session})
		j.killed = true
	} else {
		p.add(op{kind: admin, session: j.session, sql: strings.ToUpper(verb)})
	}
	if refused := s.Came != nil && s.Came.Err != nil; j.parked && s.Verb != script.Pause && !refused {
		j.parked, j.loose = false, true
	}
}

// runsOut lets j, and the jobs that share its gates, run freely if they all end before anything else happens.
func (p *planner) runsOut(j *job) bool {
	stretch := p.stretch(p.at)
	group := []*job{j}
	for _, other := range p.jobs {
		if other != j && other.sent && (other.scope.Delays(j.scope) || j.scope.Delays(other.scope) || len(p.gates) == 1 && j.sent) {
			group = append(group, other)
		}
	}
	if slices.ContainsFunc(group, func(member *job) bool { return !slices.ContainsFunc(stretch, member.ends()) }) {
		return false
	}
	// The steps of other jobs keep their order, so the group's must come first.
	member := func(s *repro.Step) bool {
		return slices.ContainsFunc(group, func(m *job) bool { return m.submit.Session == s.Session })
	}
	if n := slices.IndexFunc(stretch, func(s *repro.Step) bool { return !member(s) }); n >= 0 {
		if slices.ContainsFunc(stretch[n:], member) {
			return false
		}
		stretch = stretch[:n]
	}
	p.letEnd(group, stretch)
	p.at += len(stretch) - 1
	return true
}

func (p *planner) letEnd(group []*job, stretch []*repro.Step) {
	var names []string
	for _, j := range group {
		names = append(names, j.session)
	}
	if j := group[0]; !j.sent && len(group) == 1 {
		p.begin("", "Run %s.", j.session)
	} else {
		p.begin("", "Let %s run to the end.", strings.Join(names, " and "))
	}
	p.jobs = slices.DeleteFunc(p.jobs, func(j *job) bool { return slices.Contains(group, j) })
	p.openIdle()
	for _, s := range stretch {
		i := slices.IndexFunc(group, func(j *job) bool { return j.ends()(s) })
		switch {
		case i < 0:
		case s.Want != nil && s.Want.Kind == repro.Ends:
			p.mustEnd(group[i], s)
		case group[i].sent:
			p.add(group[i].wait(s))
		default:
			p.add(op{kind: run, session: group[i].session, sql: p.translate(group[i].session, group[i].submit), source: s})
		}
	}
}

// mustEnd takes away all that could hold a job.
func (p *planner) mustEnd(j *job, s *repro.Step) {
	for _, name := range slices.Sorted(maps.Keys(p.clients)) {
		if p.clients[name].inTxn {
			p.plain(name, "ROLLBACK", nil)
		}
	}
	p.jobs = nil
	p.openIdle()
	if !j.sent {
		p.add(op{kind: submit, session: j.session, sql: p.translate(j.session, j.submit)})
	}
	p.add(op{kind: mustEnd, session: j.session, source: s})
}

// change brings a job to its next state, or to its end, with the others held.
func (p *planner) change(j *job, s *repro.Step) {
	if s.Want != nil && s.Want.Kind == repro.Ends {
		p.begin("", "Let %s run to the end.", j.session)
		p.mustEnd(j, s)
		return
	}
	before := j.state
	j.state = s.State
	// What a cancel, a pause or a kill shows at once is no change of the schema.
	prompted := p.Steps[p.at-1].Action == repro.Control && !j.loose
	if s.Action == repro.Reach && prompted {
		return
	}
	o := op{kind: advance, session: j.session, turns: 1, state: stateOf(s.State)}
	about := "move " + j.session
	switch {
	case s.Action == repro.Return:
		p.begin(about, "Let %s end.", j.session)
	case s.State.WaitsForLock:
		p.begin(about, "Let %s go on until it waits for a row lock.", j.session)
	case !j.sent || p.extends == "start "+j.session:
		p.begin("start "+j.session, "Start %s, and hold it at %s.", j.session, o.state)
	default:
		p.begin(about, "Let %s go on to %s.", j.session, o.state)
	}
	if !j.sent {
		p.close(j)
		p.add(op{kind: submit, session: j.session, sql: p.translate(j.session, j.submit)})
		j.loose = true
	}
	switch o.gates = p.gatesOf(j); {
	case s.Action == repro.Return:
		p.end(j, s, before, prompted)
		return
	case s.State.WaitsForLock && j.loose:
		return
	case s.State.WaitsForLock:
		o.kind, o.state = stall, ""
	case j.loose:
		o.kind, o.turns = await, 0
	case s.State.Phase == script.Public && before.Phase != script.Public:
		o.kind = publish
	}
	p.add(o)
	j.loose, j.blocker = s.State.WaitsForLock, ""
}

func (p *planner) end(j *job, s *repro.Step, before trace.Job, prompted bool) {
	if !prompted {
		// Most jobs make a last change that has no phase of its own.
		turns := 2
		if before.Phase == script.Public || before.Phase == script.Queued {
			turns = 1
		}
		if j.loose {
			p.add(op{kind: await, session: j.session})
			turns--
		}
		p.add(op{kind: finish, session: j.session, gates: p.gatesOf(j), turns: turns})
	}
	p.add(j.wait(s))
	first := len(p.ahead(j)) == 0
	p.jobs = slices.DeleteFunc(p.jobs, func(other *job) bool { return other == j })
	for _, next := range p.jobs {
		switch {
		case !first || !next.sent || next.state.Phase != script.Queued || !j.scope.Delays(next.scope) || len(p.ahead(next)) > 0:
		case next.blocker != "":
			p.add(op{kind: await, session: next.blocker})
		default:
			next.loose = true
		}
	}
	p.openIdle()
	p.extends = ""
}

// stateOf words a job's phase as ADMIN SHOW DDL JOBS does, with what that leaves out.
func stateOf(j trace.Job) string {
	state := map[script.Phase]string{
		script.Queued: "queueing", script.Precheck: "its check of the rows", script.DeleteOnly: "delete only", script.WriteOnly: "write only",
		script.Backfill: "write reorganization (before the backfill)", script.BeforeMerge: "write reorganization (after the backfill)",
		script.Merge: "write reorganization (before the merge)", script.Merged: "write reorganization (after the merge)",
		script.Ready: "the step before its changes show", script.Public: "public", script.OldDeleteOnly: "public (the old column is delete only)",
		script.DeleteReorg: "delete reorganization",
	}[j.Phase]
	if j.RollingBack {
		state += ", rolling back"
	}
	return state
}
