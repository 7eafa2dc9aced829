// Package script is what a scenario is made of: operations, phases and headers.
// The exported scenario.Scenario carries a *Script.
package script

import (
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/text/enum"
)

// Script is a scenario. It is not changed once built: a transformation makes a new one.
type Script struct {
	Name    string // the file it came from, for messages
	Headers []Header
	Ops     []Op // Setup operations come first
}

// Header is a "#! key: value" line.
type Header struct{ Key, Value string }

// Header returns the value of the first header with that key, or "".
func (s *Script) Header(key string) string {
	for _, h := range s.Headers {
		if h.Key == key {
			return h.Value
		}
	}
	return ""
}

// Verb is the kind of an operation.
type Verb uint8

// The verbs of the scenario format.
const (
	Setup Verb = iota
	Submit
	Advance
	Step
	Exec
	Cancel
	Kill
	Pause
	Resume
	FlipOwner
	Hold
	Release
	Lag
	Sync
	Check
	Expect
	Crash
	Restart
	Freeze
	Thaw

	// LastVerb is the one with the highest number. Stored coverage holds the numbers, so a new verb comes last.
	LastVerb = Thaw
)

var verbNames = [...]string{
	"setup", "submit", "advance", "step", "exec", "cancel", "kill", "pause", "resume",
	"flip-owner", "hold", "release", "lag", "sync", "check", "expect", "crash", "restart", "freeze", "thaw",
}

func (v Verb) String() string { return verbNames[v] }

// UnmarshalText reads a verb in its canonical spelling.
func (v *Verb) UnmarshalText(text []byte) error {
	return enum.Unmarshal(v, "operation", verbNames[:], text)
}

// Node numbers a server from 0, which is the default and is written n1.
type Node int

// Op is one line of a scenario.
type Op struct {
	Verb   Verb
	Line   int           // in the file; 0 if generated
	Job    string        // Submit, Advance, Step, Cancel, Kill, Pause, Resume, Hold, Release
	Client string        // Exec
	Node   Node          // Submit, Exec, Lag, Sync and the node faults; the same on every line of one client
	Phase  Phase         // Advance
	SQL    ast.Statement // Setup, Submit, Exec
	Want   *Expectation  // Expect
}

// ExpectKind is the form of an expect line.
type ExpectKind uint8

// The forms of expect.
const (
	ExpectOK ExpectKind = iota
	ExpectError
	ExpectBlocked
	ExpectRows
)

// Expectation states the result of the operation above it, or of that operation's job.
type Expectation struct {
	Kind ExpectKind
	Code uint16          // ExpectError
	Rows [][]ast.Literal // ExpectRows; none means an empty result
}

// Resolved returns the statement of the i-th operation, with each user variable
// of an EXECUTE replaced by the value that its client last set, or NULL. A
// variable that raw SQL may have set since stays as it is.
func (s *Script) Resolved(i int) ast.Statement {
	run, ok := s.Ops[i].SQL.(*ast.Execute)
	if !ok {
		return s.Ops[i].SQL
	}
	args := make([]ast.Expr, len(run.Args))
	for n, arg := range run.Args {
		args[n] = arg
		if v, ok := arg.(ast.UserVar); ok {
			args[n] = s.valueAt(i, v)
		}
	}
	return &ast.Execute{Name: run.Name, Args: args}
}

func (s *Script) valueAt(i int, v ast.UserVar) ast.Expr {
	for above := i - 1; above >= 0; above-- {
		switch sql := s.Ops[above].SQL.(type) {
		case *ast.SetVar:
			if sql.Name == v.Name && s.Ops[above].Client == s.Ops[i].Client {
				return sql.Value
			}
		case *ast.Raw:
			if s.Ops[above].Client == s.Ops[i].Client && strings.Contains(sql.Text, "@") {
				return v
			}
		}
	}
	return ast.Literal{}
}
