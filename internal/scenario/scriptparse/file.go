// Package scriptparse reads the text of the scenario format, as people type it.
package scriptparse

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// The limits of a scenario file.
const (
	MaxBytes      = 1 << 20
	MaxOperations = 10_000
	MaxDepth      = 64
)

// File parses and validates a scenario. Its errors are *script.Error.
func File(name string, data []byte) (*script.Script, error) {
	s, failure := parse(data)
	if failure != nil {
		failure.Name = name
		return nil, failure
	}
	s.Name = name
	if err := s.Validate(); err != nil {
		return nil, err
	}
	return s, nil
}

func at(line int, format string, args ...any) *script.Error {
	return &script.Error{Line: line, Cause: fmt.Errorf(format, args...)}
}

func parse(data []byte) (*script.Script, *script.Error) {
	text, failure := decode(data)
	if failure != nil {
		return nil, failure
	}
	headers, entries, failure := split(text)
	if failure != nil {
		// A later format may have any syntax, and then "upgrade" is the message that helps.
		return nil, cmp.Or(laterFormat(text), failure)
	}
	names := declared{jobs: map[string]declaration{}, clients: map[string]declaration{}}
	var setups, others []script.Op
	above := &others
	for i, e := range entries {
		op, placed, err := operation(e.text)
		op.Line = e.line
		if err == nil {
			err = names.declare(&op, placed)
		}
		if err == nil {
			err = checkExtension(op.SQL)
		}
		if err == nil && i == 0 && op.Verb == script.Expect {
			err = errors.New("expect states the result of the operation above it, and there is none")
		}
		if err != nil {
			return nil, &script.Error{Line: e.line, Cause: err}
		}
		if failure := names.checkIndented(e, op); failure != nil {
			return nil, failure
		}
		// Setups run first wherever they stand, and an expect stays with the line above it.
		if op.Verb == script.Setup {
			above = &setups
		} else if op.Verb != script.Expect {
			above = &others
		}
		*above = append(*above, op)
	}
	return &script.Script{Headers: headers, Ops: slices.Concat(setups, others)}, nil
}

// declared holds the jobs and clients met so far, by their names in lower case.
type declared struct{ jobs, clients map[string]declaration }

type declaration struct {
	name string // as first spelled
	node script.Node
	line int
}

// declare gives op the spelling and the node that its job or client first had.
func (r declared) declare(op *script.Op, placed bool) error {
	what, name, byName := "job", &op.Job, r.jobs
	if op.Verb == script.Exec {
		what, name, byName = "client", &op.Client, r.clients
	}
	if *name == "" {
		return nil
	}
	first, known := byName[strings.ToLower(*name)]
	switch {
	case known && op.Verb == script.Submit:
		return fmt.Errorf("job %s was already submitted on line %d: give each job its own name", *name, first.line)
	case known && placed && op.Node != first.node:
		return fmt.Errorf("%s %s is on %s since line %d, and cannot move to %s: a name keeps its node", what, *name, first.node, first.line, op.Node)
	case known:
		*name, op.Node = first.name, first.node
	case op.SQL != nil:
		byName[strings.ToLower(*name)] = declaration{*name, op.Node, op.Line}
	}
	if op.SQL == nil {
		op.Node = 0
	}
	return nil
}

// checkIndented refuses an operation that its indentation made part of the SQL above,
// where it would never run.
func (r declared) checkIndented(e entry, op script.Op) *script.Error {
	if _, raw := op.SQL.(*ast.Raw); !raw {
		return nil
	}
	for i, next := range e.indented {
		inner, _, err := operation(uncommented(next.text))
		_, known := r.jobs[strings.ToLower(inner.Job)]
		// A column may be called step, and CHECK may begin a constraint.
		plausibleSQL := inner.Job != "" && inner.Verb != script.Submit && !known ||
			inner.Verb == script.Check && i+1 < len(e.indented) && strings.HasPrefix(e.indented[i+1].text, "(")
		if err == nil && !plausibleSQL {
			return at(next.line, "this %s is indented further than line %d, which makes it part of that line's SQL: indent them alike", inner.Verb, e.line)
		}
	}
	return nil
}
