package testkit

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/report/repro"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// client is a session of the test. Its variable's name is the test's own, never the scenario's.
type client struct {
	name string
	// blocked names the channel that is closed when its waiting statement returns.
	blocked string
	// inTransaction and locks say that it has a transaction open, and that this may have locked rows.
	inTransaction, locks bool
	// queries holds the prepared statements that return rows.
	queries map[string]bool
}

// client returns the session that runs a step.
func (w *writer) client(s *repro.Step) *client {
	key := s.Session
	switch {
	case s.Job && w.jobs[key] == nil && variables(s) == "" && !w.setsUpVariables():
		key = repro.SetupSession
	case s.Job:
		key = "job " + key
	case key == repro.CheckSession && !w.setsUpVariables() && !w.checksBeforeAJob():
		key = repro.SetupSession
	}
	if w.clients[key] != nil {
		return w.clients[key]
	}
	c := &client{name: "tk", queries: map[string]bool{}}
	w.clients[key] = c
	switch {
	case key == repro.SetupSession:
		return c
	case s.Job:
		w.submitters++
		c.name = fmt.Sprintf("tkDDL%d", w.submitters)
	default:
		w.sessions = append(w.sessions, c)
		c.name = fmt.Sprintf("tk%d", len(w.sessions))
	}
	// A session copies the global variables as it opens.
	if w.setsUpVariables() {
		w.body.open(c.name)
	} else {
		w.opened.open(c.name)
	}
	return c
}

// setsUpVariables reports whether the first session may differ from a new one, and so must not run jobs and checks.
func (w *writer) setsUpVariables() bool {
	return w.has(func(s *repro.Step) bool {
		list := words.Of(s.SQL)
		return list.Starts("set") && (s.Session == repro.SetupSession || list.Has("global")) || s.Session == repro.SetupSession && list.Starts("begin", "start", "use")
	})
}

// checksBeforeAJob reports whether a job could inherit a variable that a check has set.
func (w *writer) checksBeforeAJob() bool {
	at := slices.IndexFunc(w.Steps, func(s *repro.Step) bool { return s.Session == repro.CheckSession && words.Of(s.SQL).Starts("set") })
	return at >= 0 && slices.ContainsFunc(w.Steps[at:], func(s *repro.Step) bool { return s.Action == repro.Submit })
}

func (w *writer) clientStep(at int) {
	s := w.Steps[at]
	if s.Want != nil && s.Want.Kind == repro.NoPanic {
		w.assertNoPanic()
		return
	}
	c := w.client(s)
	switch s.Action {
	case repro.Block:
		w.block(c, at)
	case repro.Return:
		w.body.line("<-%s", c.blocked)
		c.blocked = ""
	default:
		w.assert(s, w.send(c, s))
	}
}

// block runs a statement that waits for a lock beside the test, with the assertion of its later result.
func (w *writer) block(c *client, at int) {
	s := w.Steps[at]
	if n := slices.IndexFunc(w.Steps[at:], func(later *repro.Step) bool {
		return later.Action == repro.Return && !later.Job && later.Session == s.Session
	}); n >= 0 {
		s = w.Steps[at+n]
	}
	sent := w.send(c, s)
	w.declareFor(s, sent)
	w.waits++
	c.blocked = fmt.Sprintf("returned%d", w.waits)
	w.body.line("%s := make(chan struct{})", c.blocked)
	w.body.line("go func() {\ndefer close(%s)", c.blocked)
	w.assert(s, sent)
	w.body.line("}()\ntime.Sleep(time.Second) // It waits for a lock.")
}

// unblock ends the statements that still wait, which would outlive the store.
func (w *writer) unblock() {
	if slices.ContainsFunc(w.sessions, func(c *client) bool { return c.blocked != "" }) {
		w.rollBack()
	}
}

// rollBack ends every transaction. Each waiting session ends its own as soon as it can, as another may wait for that.
func (w *writer) rollBack() {
	var waiting []*client
	for _, c := range w.sessions {
		if c.blocked != "" {
			waiting = append(waiting, c)
		} else {
			w.body.line(`%s.MustExec("rollback")`, c.name)
		}
	}
	if len(waiting) == 0 {
		return
	}
	w.body.line("{\nvar wg sync.WaitGroup")
	for _, c := range waiting {
		w.body.line(`wg.Go(func() { <-%s; %s.MustExec("rollback") })`, c.blocked, c.name)
		c.blocked = ""
	}
	w.body.line("wg.Wait()\n}")
}

// send returns a step's statement in TiDB's own SQL, after it has set the variables that stand for the format's extensions.
func (w *writer) send(c *client, s *repro.Step) statement {
	assignments, text := words.JobVariables(s.SQL)
	list := words.Split(text)
	rows := returnsRows(list)
	c.follow(list)
	switch sql := s.SQL.(type) {
	case *ast.Prepare:
		text = (&ast.Prepare{Name: sql.Name, Body: sql.Body}).String()
		c.queries[sql.Name] = returnsRows(words.Of(sql.Body))
	case *ast.Execute:
		args := slices.Clone(sql.Args)
		var values []string
		for i, arg := range args {
			if value, ok := arg.(ast.Literal); ok {
				args[i] = ast.UserVar{Name: fmt.Sprintf("arg%d", i+1)}
				values = append(values, ast.ExprString(args[i])+" = "+value.String())
			}
		}
		assignments, text = strings.Join(values, ", "), (&ast.Execute{Name: sql.Name, Args: args}).String()
	case *ast.Raw:
		if list.Starts("prepare") && len(list) == 4 {
			c.queries[list[1].Text] = returnsRows(words.Split(strings.Trim(list[3].Text, `'"`)))
		}
	}
	if list.Starts("execute") && len(list) > 1 {
		rows = c.queries[list[1].Text]
	}
	if assignments != "" {
		w.body.line("%s.MustExec(%s)", c.name, literal("SET "+assignments))
	}
	return statement{session: c.name, sql: literal(text), rows: rows || s.Came != nil && len(s.Came.Rows) > 0}
}

func (c *client) follow(l words.List) {
	switch {
	case l.Starts("begin", "start"):
		c.inTransaction, c.locks = true, false
	case l.Starts("commit", "rollback") && !l.Has("to") || l.IsDDL():
		c.inTransaction, c.locks = false, false
	case l.Starts("set") && l.Has("autocommit"):
		c.inTransaction = true
	case l.Starts("insert", "replace", "update", "delete", "with", "execute") || l.Has("for update"):
		c.locks = c.inTransaction
	}
}

func variables(s *repro.Step) string {
	assignments, _ := words.JobVariables(s.SQL)
	return assignments
}

func returnsRows(l words.List) bool {
	if l.Has("into") || l.Starts("with") && l.Has(") update", ") delete") {
		return false
	}
	return l.Starts("select", "with", "(", "table", "show", "explain", "desc", "describe")
}
