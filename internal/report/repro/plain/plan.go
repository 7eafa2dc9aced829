// Package plain writes a reproducer for an unmodified TiDB: as SQL in numbered steps for named sessions, and as
// a Go program with the same steps. It can also run them. Jobs are held by gates, which are open transactions.
package plain

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro/plain/player"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// Plan is a reproducer as numbered steps.
type Plan struct {
	*repro.Reproducer
	// Trial is nil until the steps have been run.
	Trial *Trial
	steps []*step
	// setup is the session for what is no client's and no job's.
	setup string
}

type step struct {
	says string
	ops  []*op
}

// opKind names the method of player.Run that an op calls.
type opKind string

const (
	run     opKind = "Run"
	block   opKind = "Block"
	submit  opKind = "Submit"
	wait    opKind = "Wait"
	mustEnd opKind = "MustEnd"
	restore opKind = "Restore"
	hold    opKind = "Hold"
	open    opKind = "Open"
	await   opKind = "Await"
	advance opKind = "Advance"
	publish opKind = "Publish"
	finish  opKind = "Finish"
	stall   opKind = "Stall"
	admin   opKind = "Admin"
	kill    opKind = "Kill"
)

type op struct {
	kind opKind
	// session is the one that acts or is acted on. For open it is a gate, and for restore a variable.
	session string
	// sql is a statement, or the verb of admin.
	sql   string
	gates player.Gates
	// turns is how often the gates move on. It is an estimate until the steps have run.
	turns int
	// state is where the job then is, in words. For block it is that of the node.
	state string
	// source has the result and the assertion. With none, a run is needed to succeed.
	source *repro.Step
	// kept marks the read that a later one must equal.
	kept bool
}

// New plans the steps of r. Its error is a *repro.Unwritable.
func New(r *repro.Reproducer) (*Plan, error) {
	if why := obstacle(r); why != "" {
		return nil, &repro.Unwritable{Why: why}
	}
	p := newPlanner(r)
	p.prepare()
	for p.at = 0; p.at < len(r.Steps); p.at++ {
		switch s := r.Steps[p.at]; {
		case s.Job:
			p.jobStep(s)
		case isNodeFault(s):
			p.nodeFault(s)
		default:
			p.statement(s)
		}
	}
	return &Plan{Reproducer: r, steps: p.steps, setup: p.own("setup")}, nil
}

// obstacle says why plain SQL cannot express r, or returns "".
func obstacle(r *repro.Reproducer) string {
	if strings.HasPrefix(r.Engine.Name, "postgres") {
		return "it ran on PostgreSQL, and the steps are for TiDB"
	}
	if r.Crash != nil && !r.Crash.Died {
		return "only the server's log shows the panic"
	}
	for _, s := range r.Steps {
		switch {
		case s.Action == repro.Control && s.Verb == script.FlipOwner:
			return "SQL cannot make the DDL owner resign"
		case s.Action == repro.Control && (s.Verb == script.Lag || s.Verb == script.Sync):
			return "SQL cannot stop a node from loading the schema"
		case s.Action == repro.Control && (s.Verb == script.Hold || s.Verb == script.Release):
			return "SQL cannot stop the DDL owner inside a step"
		case s.Action == repro.Reach && s.State.Phase == script.BeforeImport:
			return "SQL cannot hold a job between its scan and its import"
		}
		switch s.SQL.(type) {
		case *ast.Reindex, *ast.Vacuum, *ast.PrepareTxn:
			return "TiDB has no " + s.SQL.String()
		}
		if slices.ContainsFunc(words.Of(s.SQL), func(w words.Word) bool { return w.Is(";", `\`) || w.Kind == sqlparse.Unclosed }) {
			return "a mysql prompt would not send this as one statement: " + s.SQL.String()
		}
	}
	return ""
}

// planner turns the steps of a reproducer into a plan's.
type planner struct {
	*repro.Reproducer
	at    int
	steps []*step
	// extends is what the last step is about, if the next may join it.
	extends string

	names   map[sessionKey]string
	jobs    []*job
	gates   []*gate
	clients map[string]*client
	down    script.NodeStates
}

// sessionKey tells a scenario's clients and jobs, and the plan's own sessions, apart.
type sessionKey struct {
	name     string
	job, own bool
}

type client struct {
	// inTxn: it may be in a transaction, whose statements have these words.
	inTxn, manual bool
	words         words.List
}

func newPlanner(r *repro.Reproducer) *planner {
	p := &planner{Reproducer: r, names: map[sessionKey]string{}, clients: map[string]*client{}, down: script.NodeStates{}}
	for _, s := range r.Steps {
		if s.Session != repro.SetupSession && s.Session != repro.CheckSession && !isNodeFault(s) {
			p.sessionOf(s) // the scenario's names come first
		}
	}
	return p
}

// name gives each session a name of its own. No name starts with another's and a digit, since a gate's sessions do.
func (p *planner) name(key sessionKey) string {
	if name, named := p.names[key]; named {
		return name
	}
	name := key.name
	taken := func() bool {
		for _, other := range p.names {
			if other == name || key.own && (other == name+"1" || other == name+"2") {
				return true
			}
		}
		return false
	}
	for taken() {
		name += "_"
	}
	p.names[key] = name
	return name
}

func (p *planner) own(name string) string { return p.name(sessionKey{name: name, own: true}) }

func (p *planner) sessionOf(s *repro.Step) string {
	switch s.Session {
	case repro.SetupSession:
		return p.own("setup")
	case repro.CheckSession:
		return p.own("check")
	}
	return p.name(sessionKey{name: s.Session, job: s.Job})
}

// begin starts a step, unless the last one is about the same thing, which is not "".
func (p *planner) begin(about, format string, args ...any) {
	if about == "" || about != p.extends {
		p.steps = append(p.steps, &step{})
	}
	p.extends, p.steps[len(p.steps)-1].says = about, fmt.Sprintf(format, args...)
}

func (p *planner) add(o op) {
	last := p.steps[len(p.steps)-1]
	last.ops = append(last.ops, &o)
	if o.source != nil && o.source.Want != nil && o.source.Want.Broken {
		p.extends = ""
	}
}

// prepare sets what differs between a server's defaults and those of the run, where it matters.
func (p *planner) prepare() {
	p.begin("setup", "Set up.")
	// A job that meets an error which TiDB takes for a passing one tries 512 times.
	if slices.ContainsFunc(p.Steps, func(s *repro.Step) bool {
		return s.Job && s.Action == repro.Return && (s.Came == nil && s.Want != nil && s.Want.Kind == repro.Ends || s.Came != nil && retried(s.Came.Err))
	}) {
		p.plain(p.own("setup"), "SET GLOBAL tidb_ddl_error_count_limit = 4", nil)
	}
}

func retried(err *trace.Error) bool {
	return err != nil && !slices.Contains([]trace.Code{
		trace.Cancelled, trace.DuplicateKey, trace.DuplicateIndex, trace.DuplicateColumn, trace.NothingToDrop, trace.UnknownColumn, trace.UnknownKeyColumn,
		trace.NoSuchTable, trace.NullInColumn, trace.Truncated, trace.Overflow, trace.RowNotInPartition,
	}, err.Code)
}

// plain adds a statement that returns at once. The program puts back the global variables that it sets.
func (p *planner) plain(session, sql string, source *repro.Step) {
	list := words.Split(sql)
	for i, w := range list {
		variable, qualified := strings.CutPrefix(w.Text, "@@global.")
		if !qualified && (i == 0 || !list[i-1].Is("global") || !list[i+1:].Starts("=", ":=")) {
			continue
		}
		if list.Starts("set") && ast.Ident(variable) == variable {
			p.add(op{kind: restore, session: variable})
		}
	}
	kept := source != nil && slices.ContainsFunc(p.Steps, func(s *repro.Step) bool { return s.Want != nil && s.Want.As == source })
	p.add(op{kind: run, session: session, sql: sql, source: source, kept: kept})
}

func (p *planner) statement(s *repro.Step) {
	session := p.sessionOf(s)
	switch {
	case s.Action == repro.Return:
		p.begin("", "Go back to %s.", session)
		p.add(op{kind: wait, session: session, source: s})
		return
	case s.Session == repro.SetupSession:
		p.begin("setup", "Set up.")
		if assignments, _ := words.JobVariables(s.SQL); assignments != "" {
			session = p.own(fmt.Sprint("setup-", p.at+1)) // the variables are for this statement alone
		}
		p.plain(session, p.translate(session, s), nil)
		return
	case s.Session == repro.CheckSession:
		p.begin("check", "Check.")
	default:
		p.begin("client "+session, "In %s.", session)
		p.noteClient(session, s)
	}
	if sql := p.translate(session, s); s.Action == repro.Block {
		p.add(op{kind: block, session: session, sql: sql, state: p.down[s.Node].String()})
	} else {
		p.plain(session, sql, s)
	}
}

// noteClient follows a client's transactions, and gives it the strict checks of the run if they showed something.
func (p *planner) noteClient(session string, s *repro.Step) {
	c := p.clients[session]
	if c == nil {
		c = &client{}
		p.clients[session] = c
		if slices.ContainsFunc(p.Steps, func(other *repro.Step) bool {
			return other.Session == s.Session && other.Came != nil && other.Came.Err != nil && other.Came.Err.Code == trace.AssertionFailed
		}) {
			p.plain(session, "SET tidb_txn_assertion_level = 'STRICT'", nil)
		}
	}
	list := words.Of(s.SQL)
	switch {
	case list.Starts("begin", "start"):
		c.inTxn, c.words = true, nil
	case list.Starts("commit", "rollback") && !list.Starts("rollback to") || list.IsDDL():
		c.inTxn, c.words = c.manual, nil
	case list.Starts("set") && strings.Contains(strings.ToLower(s.SQL.String()), "autocommit"):
		c.inTxn, c.manual = true, true
	case list.Starts("set") && list.Mentions("tidb_constraint_check_in_place_pessimistic"):
		p.plain(session, "SET tidb_txn_assertion_level = 'OFF'", nil) // the built-in store fails an assertion in place of a lazy check
	case c.inTxn:
		c.words = append(c.words, list...)
	}
}

// translate returns a statement as TiDB takes it, and adds what must run before it for that.
func (p *planner) translate(session string, s *repro.Step) string {
	switch sql := s.SQL.(type) {
	case *ast.Prepare:
		return (&ast.Prepare{Name: sql.Name, Body: sql.Body}).String()
	case *ast.Execute:
		args, assignments := slices.Clone(sql.Args), []string(nil)
		for i, arg := range args {
			if _, variable := arg.(ast.UserVar); !variable {
				args[i] = ast.UserVar{Name: fmt.Sprint("argument_", i+1)}
				assignments = append(assignments, ast.ExprString(args[i])+" = "+ast.ExprString(arg))
			}
		}
		if assignments != nil {
			p.plain(session, "SET "+strings.Join(assignments, ", "), nil)
		}
		return (&ast.Execute{Name: sql.Name, Args: args}).String()
	case *ast.SetGlobal:
		if sql.Setting == ast.FastReorg && sql.Value == 0 {
			p.plain(session, "SET GLOBAL tidb_enable_dist_task = OFF", nil)
		}
	}
	assignments, statement := words.JobVariables(s.SQL)
	if assignments != "" && (s.Job || s.Session == repro.SetupSession) {
		p.plain(session, "SET "+assignments, nil)
		return statement
	}
	return s.SQL.String()
}
