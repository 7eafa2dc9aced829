// Package codec turns any bytes into a valid scenario, and a scenario into the
// bytes that come nearest to it. docs/go-fuzz.md describes the format.
//
// Decoding is frozen: users store inputs, so no opcode, weight or order of
// decisions here may change. A new workload is a new dialect, behind Reserved.
package codec

import (
	"bytes"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

const dialectPrefix = "\xffDDLFUZZ"

// Reserved reports whether data starts with the prefix that is kept for later
// dialects. Decode gives such an input a scenario that does nothing, and package library reads some.
func Reserved(data []byte) bool { return bytes.HasPrefix(data, []byte(dialectPrefix)) }

// What takes a real server long is limited, so that a scenario stays well under
// the 10 s that "go test -fuzz" gives an input.
const (
	maxJobs   = 3
	maxFlips  = 2
	maxChecks = 2
)

// Decode returns the scenario that data stands for. It depends on data alone.
func Decode(data []byte) *script.Script {
	if Reserved(data) {
		data = nil
	}
	records := split(data)
	d := newDecoder(records)
	for _, r := range records {
		d.add(r)
	}
	return &script.Script{Ops: append(d.setup(), d.ops...)}
}

// decoder holds what a record may refer to: the tables, and the jobs and
// prepared statements before it.
type decoder struct {
	t, u     *table
	settings []script.Op
	ops      []script.Op
	prepared []prepared
}

type prepared struct {
	op     script.Op
	params []ast.Type
}

// newDecoder reads the table records, which count wherever they stand. The first for each table wins.
func newDecoder(records []record) *decoder {
	d := &decoder{}
	for _, r := range records {
		if k, c := lookUp(r); k.build == nil {
			d.define(&builder{choices: c})
		}
	}
	if d.t == nil {
		d.t = defaultTable()
	}
	if d.u == nil {
		d.u = d.t.exchangeable()
	}
	return d
}

func (d *decoder) define(b *builder) {
	if t := b.newTable(); t.name == "t" && d.t == nil {
		d.t = t
	} else if t.name == "u" && d.u == nil {
		d.u = t
	}
}

func (d *decoder) add(r record) {
	k, c := lookUp(r)
	if k.build == nil {
		return
	}
	b := &builder{choices: c, decoder: d}
	op := k.operation(b)
	if !d.admits(op) {
		return
	}
	if op.Verb == script.Setup {
		d.settings = append(d.settings, op)
		return
	}
	if _, ok := op.SQL.(*ast.Prepare); ok {
		d.prepared = append(d.prepared, prepared{op, b.params})
	}
	d.ops = append(d.ops, op)
}

func (d *decoder) admits(op script.Op) bool {
	switch op.Verb {
	case script.Setup:
		return !slices.ContainsFunc(d.settings, func(earlier script.Op) bool {
			return earlier.SQL.(*ast.SetGlobal).Setting == op.SQL.(*ast.SetGlobal).Setting
		})
	case script.Submit:
		return d.count(script.Submit) < maxJobs
	case script.FlipOwner:
		return d.count(script.FlipOwner) < maxFlips
	case script.Check:
		return d.count(script.Check) < maxChecks
	case script.Exec:
		return op.SQL != nil
	case script.Lag, script.Sync:
		return true
	default:
		return op.Job != ""
	}
}

func (d *decoder) count(verb script.Verb) int {
	n := 0
	for i := range d.ops {
		if d.ops[i].Verb == verb {
			n++
		}
	}
	return n
}

// setup makes t, and u if an operation names it.
func (d *decoder) setup() []script.Op {
	ops := append(d.settings, d.t.setup()...) //nolint:gocritic // the decoder is finished
	if slices.ContainsFunc(d.ops, func(op script.Op) bool { return slices.Contains(ast.Tables(op.SQL), "u") }) {
		ops = append(ops, d.u.setup()...)
	}
	return ops
}
