// Package textgen writes scenarios whose SQL is text, so it is not bound to the subset that ddlfuzz
// models. Its tables have the types, constraints and partitioning that applications use.
//
// A scenario has a theme of a few features, and most of them bear on one column, so that they meet.
// The tables and rows are tracked only roughly: a wrong guess wastes a statement, and no check uses it.
//
// Two rules hold whatever is guessed. The server accepts every setup line. And a statement has one
// outcome on given rows, so that a second database can repeat it: nothing depends on the clock, on an
// automatic id, or on the order in which a plan meets rows.
package textgen

import (
	"fmt"
	"math/rand/v2"
	"strconv"

	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

const (
	// attempts is how often a choice is made again before it is given up.
	attempts = 8
	// longScenario is the number of operations after which jobs are only brought to their ends.
	longScenario = 60
	maxJobs      = 3
)

// Scenario returns a random scenario that uses nothing but the target's abilities, which must
// include raw SQL. It returns nil if those leave too little to write one.
func Scenario(rng *rand.Rand, info driver.Info) *script.Script {
	return Aimed(rng, info, feature.Set{})
}

// Aimed is Scenario with some features switched on and made likely. The result may still lack one.
func Aimed(rng *rand.Rand, info driver.Info, aim feature.Set) *script.Script {
	for range 4 * attempts {
		g := &generator{random: random{rng}, able: info.Abilities, aim: aim, courses: info.Courses, nodes: max(info.Nodes, 1)}
		if s := g.scenario(); s != nil {
			return s
		}
	}
	return nil
}

type generator struct {
	random
	theme
	able, aim feature.Set
	courses   course.Table
	nodes     int

	ops      []script.Op
	tables   []*table
	jobs     []*job
	clients  []*client
	exchange exchange
	// clientsRest is set once no statement is to be sent.
	clientsRest bool
	// hasLikelyJob is set once a job of the theme's kinds is likely to be accepted.
	hasLikelyJob bool
	// directBuilds is set once fast reorg is off, when a build has no merge.
	directBuilds bool
	names        map[string]int // the last number given to each prefix
	lastID       int            // of any row
}

func (g *generator) scenario() *script.Script {
	if g.theme = newTheme(g.random, g.able, g.aim); len(g.kinds) == 0 {
		return nil
	}
	g.setUp()
	setups, off := len(g.ops), feature.All().Minus(g.able)
	if !(&script.Script{Ops: g.ops}).Uses().Intersect(off).Empty() {
		return nil
	}
	g.prepare()
	// A server may refuse a job that is aimed at, so another follows it.
	least := 1 + weightIf(g.aimsAtJob(), 1)
	// What a short job leaves behind often shows only under the next.
	for round := 0; round < least || round < maxJobs && g.chance(90+weightIf(g.aimsAtJob(), 40)-4*(len(g.ops)-setups)); round++ {
		if g.submit() {
			g.walk()
			g.followUp()
		}
	}
	if g.aimsAtJob() && !g.hasLikelyJob && g.chance(90) {
		return nil
	}
	s := (&script.Script{Ops: g.ops}).Without(off)
	for _, op := range s.Ops {
		if op.Verb == script.Submit {
			return s
		}
	}
	return nil
}

func (g *generator) add(op script.Op) { g.ops = append(g.ops, op) }

func (g *generator) setup(format string, args ...any) {
	g.add(script.Op{Verb: script.Setup, SQL: sqlparse.Statement(fmt.Sprintf(format, args...))})
}

func (g *generator) newName(prefix string) string {
	if g.names == nil {
		g.names = map[string]int{}
	}
	g.names[prefix]++
	return prefix + strconv.Itoa(g.names[prefix])
}

func (g *generator) someNode() script.Node {
	if !g.on.Has(feature.SeveralNodes) {
		return 0
	}
	return script.Node(g.IntN(g.nodes))
}
