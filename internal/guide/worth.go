package guide

import (
	"math"

	"github.com/ddlfuzz/ddlfuzz/internal/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/script"
)

// tally counts how often each tuple was met or aimed at. Tuples that share a slot share a count.
type tally []uint16

func newTally() tally { return make(tally, maxTuples) }

func (t tally) add(tuples []uint64) {
	for _, tuple := range tuples {
		if slot := &t[tuple%maxTuples]; *slot < math.MaxUint16 {
			*slot++
		}
	}
}

// novelty is high for tuples that are many and rare.
func (t tally) novelty(tuples []uint64) (sum float64) {
	for _, tuple := range tuples {
		sum += 1 / float64(1+int(t[tuple%maxTuples]))
	}
	return sum
}

// cost is the time that a run takes, in rough units of one statement.
func cost(s *script.Script, info driver.Info) float64 {
	total := 100.0
	if info.Deterministic {
		return total + float64(len(s.Ops))
	}
	for _, op := range s.Ops {
		_, global := op.SQL.(*ast.SetGlobal)
		switch {
		case op.Verb == script.FlipOwner:
			total += 700
		case global:
			total += 300
		case op.Verb == script.Submit:
			total += 30
		case op.Verb == script.Exec:
			total++
		default:
			total += 12
		}
	}
	return total
}
