package script

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
	"github.com/ddlfuzz/ddlfuzz/internal/text/spelling"
)

// Error is a fault in a scenario, and where it is.
type Error struct {
	Name  string // of the scenario
	Line  int    // 0 if the fault has no line
	Cause error
}

func (e *Error) Error() string {
	switch {
	case e.Line > 0 && e.Name != "":
		return fmt.Sprintf("%s:%d: %v", e.Name, e.Line, e.Cause)
	case e.Line > 0:
		return fmt.Sprintf("line %d: %v", e.Line, e.Cause)
	case e.Name != "":
		return fmt.Sprintf("%s: %v", e.Name, e.Cause)
	}
	return e.Cause.Error()
}

func (e *Error) Unwrap() error { return e.Cause }

// Validate returns an *Error for the first operation that breaks a rule of the
// format. The runner and the oracle take these rules for granted.
func (s *Script) Validate() error {
	v := validator{script: s, jobs: map[string]bool{}, clients: map[string]Node{}}
	for i, op := range s.Ops {
		if err := v.check(i, op); err != nil {
			if op.Line == 0 {
				err = fmt.Errorf("operation %d: %w", i+1, err)
			}
			return &Error{Name: s.Name, Line: op.Line, Cause: err}
		}
	}
	return nil
}

type validator struct {
	script    *Script
	jobs      map[string]bool
	clients   map[string]Node
	pastSetup bool
}

func (v *validator) check(i int, op Op) error {
	switch {
	case op.Verb > LastVerb || op.Phase > Done || op.Node < 0:
		return errors.New("the operation, its phase or its node does not exist")
	case op.SQL == nil && (op.Verb == Setup || op.Verb == Submit || op.Verb == Exec):
		return fmt.Errorf("%s needs SQL", op.Verb)
	}
	v.pastSetup = v.pastSetup || op.Verb != Setup && op.Verb != Expect
	switch op.Verb {
	case Setup:
		return v.setup(op)
	case Submit:
		return v.submit(op)
	case Exec:
		return v.exec(op)
	case Expect:
		if op.Want == nil {
			return errors.New("expect needs a result")
		}
		if i == 0 {
			return errors.New("expect states the result of the operation above it, and there is none")
		}
	case Advance, Step, Cancel, Kill, Pause, Resume, Hold, Release:
		return v.submitted(op.Job)
	case FlipOwner, Lag, Sync, Check, Crash, Restart, Freeze, Thaw:
	}
	return nil
}

func (v *validator) setup(op Op) error {
	if v.pastSetup {
		return errors.New("a setup stands after another operation")
	}
	switch op.SQL.(type) {
	case *ast.Begin, *ast.Commit, *ast.Rollback, *ast.SetIsolation, *ast.SetVar, *ast.Prepare, *ast.Execute, *ast.PrepareTxn:
		return fmt.Errorf("this %s acts on a client's connection, and a setup has none: use \"exec CLIENT\"", keyword(op.SQL))
	}
	return nil
}

func (v *validator) submit(op Op) error {
	job := op.SQL
	if assignments, statement := words.JobVariables(job); assignments != "" {
		job = &ast.Raw{Text: statement}
	}
	_, raw := job.(*ast.Raw)
	switch {
	case op.Job == "":
		return errors.New("submit needs a job's name")
	case v.jobs[op.Job]:
		return fmt.Errorf("job %s is submitted twice: give each job its own name", op.Job)
	case job.String() == "":
		return errors.New("SET STATEMENT needs a schema change after FOR")
	case !ast.IsDDL(job) && (!raw || slices.Contains([]string{"SELECT", "INSERT", "REPLACE", "UPDATE", "DELETE", "SET"}, keyword(job))):
		return fmt.Errorf("submit takes a schema change, not %s: use \"exec CLIENT\"", keyword(job))
	}
	v.jobs[op.Job] = true
	return nil
}

func (v *validator) exec(op Op) error {
	node, known := v.clients[op.Client]
	assignments, _ := words.JobVariables(op.SQL)
	switch {
	case op.Client == "":
		return errors.New("exec needs a client's name")
	case known && node != op.Node:
		return fmt.Errorf("client %s is on %s, and cannot move to %s: a name keeps its node", op.Client, node, op.Node)
	case assignments != "":
		return errors.New("SET STATEMENT is for a job: a client sets its variables with a SET of its own")
	case ast.IsDDL(op.SQL):
		return fmt.Errorf("exec cannot run a schema change: use \"submit JOB %s …\" and then \"advance JOB done\"", keyword(op.SQL))
	}
	v.clients[op.Client] = op.Node
	return nil
}

func (v *validator) submitted(job string) error {
	if v.jobs[job] {
		return nil
	}
	if slices.ContainsFunc(v.script.Ops, func(op Op) bool { return op.Verb == Submit && op.Job == job }) {
		return fmt.Errorf("job %s is used before its submit", job)
	}
	return fmt.Errorf("unknown job %q: nothing submits it%s", job, spelling.Hint(job, slices.Sorted(maps.Keys(v.jobs))))
}

func keyword(s ast.Statement) string {
	word, _, _ := strings.Cut(s.String(), " ")
	return strings.ToUpper(word)
}
