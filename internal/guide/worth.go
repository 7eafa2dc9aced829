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
		if slot := &t[tuple>>familyBits%maxTuples]; *slot < math.MaxUint16 {
			*slot++
		}
	}
}

func (t tally) rarity(tuple uint64) float64 {
	return 1 / float64(1+int(t[tuple>>familyBits%maxTuples]))
}

// favour is the weight of the favoured family.
const favour = 30

// novelty is high for tuples that are many and rare. Each family is taken apart,
// so that the large ones do not drown the small, and one counts most.
func (t tally) novelty(tuples []uint64, favoured int) (sum float64) {
	var each [families]float64
	for _, tuple := range tuples {
		r := t.rarity(tuple)
		each[familyOf(tuple)] += r * r
	}
	for _, part := range each {
		sum += math.Sqrt(part)
	}
	return sum + favour*math.Sqrt(each[favoured])
}

// density falls quickly with the share of writes that change no row under a job.
func (f Feedback) density() float64 {
	share := min(float64(f.MidJobWrites+2)/float64(f.Writes+2), 0.9)
	return math.Pow(share, 4)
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
			total += 40
		case op.Verb == script.Exec:
			total += 4
		default:
			total += 12
		}
	}
	return total
}
