package gen

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// Mutate returns a variant of s that the target can run. It mostly changes s
// near operation focus, unless that is negative, and may splice in the end of donor.
// What it writes anew is chosen by the critic, if that is not nil.
func Mutate(rng *rand.Rand, info driver.Info, s *script.Script, focus int, donor *script.Script, critic Critic) *script.Script {
	s = s.Fit(info.Abilities, info.Nodes).Filter(func(_ int, op script.Op) bool { return op.Verb != script.Expect })
	for range oneOf(random{rng}, 1, 1, 2) {
		g := newGenerator(rng, info, nil)
		if critic != nil {
			g.critic = critic.Fork()
		}
		g.adopt(s)
		start := slices.IndexFunc(s.Ops, func(op script.Op) bool { return op.Verb != script.Setup })
		if start < 0 {
			start = len(s.Ops)
		}
		at := g.between(start, len(s.Ops))
		if focus >= 0 && g.chance(75) {
			at = min(max(focus+g.between(-1, 2), start), len(s.Ops))
		}
		m := mutation{g, s.Ops[:at], s.Ops[at:], donor}
		oneOf(g.random, m.insertTraffic, m.insertFault, m.insertFault, m.insertInterlude, m.insertJob, m.insertStraddle,
			m.remove, m.moveAcrossPhase, m.aimAgain, m.changeKind, m.changeJob, m.changeTable, m.splice, m.regrow, m.regrow, m.regrow)()
		s = g.script()
	}
	return s
}

// adopt takes on the features and the kind of values of s, and keeps clear of its names.
func (g *generator) adopt(s *script.Script) {
	g.on = g.on.Union(s.Needs()).Intersect(g.able)
	g.digits = false
	for _, op := range s.Ops {
		names := []string{op.Job}
		switch st := op.SQL.(type) {
		case *ast.AlterTable:
			names = append(names, slices.Concat(ast.Names(st))...)
		case *ast.Prepare:
			names = append(names, st.Name)
		case *ast.Insert:
			first, _ := st.Rows[0][len(st.Rows[0])-1].(ast.Literal)
			g.digits = g.digits || first.Kind == ast.StringLiteral && len(first.Text) == 3 && first.Text[0] == '1'
		}
		for _, name := range append(names, ast.Tables(op.SQL)...) {
			n, _ := strconv.Atoi(strings.TrimLeft(name, "ijstx"))
			g.names = max(g.names, n)
		}
		if op.Verb == script.Exec {
			g.client(op.Client, op.Node)
		}
	}
}

// mutation writes a scenario again, with a change between its head and its tail.
type mutation struct {
	*generator
	head, tail []script.Op
	donor      *script.Script
}

func (g *generator) follow(ops []script.Op) {
	for _, op := range ops {
		op.Line = 0
		g.add(op)
	}
}

// resume follows ops after a change. A write that would now miss is aimed again, or left out if no job is running.
func (g *generator) resume(ops []script.Op) {
	for _, op := range ops {
		_, reads := op.SQL.(*ast.Select)
		if touchesRows(op) && !reads && ast.Table(op.SQL) != "" {
			c := g.client(op.Client, op.Node)
			e := g.predict(c, op.SQL)
			switch _, vacuums := op.SQL.(*ast.Vacuum); {
			case e.table == nil || !c.open && g.phaseOf(e.table) == script.Queued && g.chance(75):
				continue
			case !vacuums && !e.probes && (e.waits || e.refusal != 0 || len(e.changes) == 0):
				g.rewrite(op, kindOf(op.SQL))
				continue
			}
		}
		g.follow([]script.Op{op})
	}
}

// insert calls write at the point of the mutation, with a job that has not ended, or submits one.
func (m mutation) insert(write func(j *job, t *table)) {
	m.follow(m.head)
	if j := m.runnable(); j == nil {
		m.submitOn(m.someTable(nil))
	} else if t := m.tableOf(j); t != nil {
		write(j, t)
	}
	m.resume(m.tail)
}

func (m mutation) insertTraffic() {
	m.insert(func(_ *job, t *table) { m.traffic(t, m.between(1, 3)) })
}

func (m mutation) insertFault() {
	m.insert(func(*job, *table) {
		if kind, ok := m.draw(faultOdds(), m.able); ok {
			m.on = m.on.With(kind)
		}
		m.fault(oneOf(m.random, m.live()...))
	})
}

func (m mutation) insertInterlude() { m.insert(func(j *job, _ *table) { m.whileFaulted(j) }) }

func (m mutation) insertJob() { m.insert(func(_ *job, t *table) { m.submitOn(m.someTable(t)) }) }

// insertStraddle puts a transaction round the next move of a job.
func (m mutation) insertStraddle() {
	next := slices.IndexFunc(m.tail, moves)
	if next < 0 || !m.able.Has(feature.Transaction) {
		m.insertTraffic()
		return
	}
	m.follow(m.head)
	m.follow(m.tail[:next])
	t := m.someTable(nil)
	if t != nil {
		m.begin(t, m.on)
	}
	m.follow(m.tail[next : next+1])
	for _, c := range m.clients {
		if t != nil && c.open {
			m.act(c, t, m.on)
			m.finish(c)
		}
	}
	m.resume(m.tail[next+1:])
}

func moves(op script.Op) bool { return op.Verb == script.Advance || op.Verb == script.Step }

func (m mutation) remove() {
	m.follow(m.head)
	left := m.between(1, 4)
	m.resume(where(m.tail, func(op script.Op) bool {
		left--
		return left < 0 || op.Verb == script.Submit || moves(op)
	}))
}

// moveAcrossPhase shifts the next move of a job past the lines on one side of it.
func (m mutation) moveAcrossPhase() {
	ops := slices.Concat(m.head, m.tail)
	if i := slices.IndexFunc(m.tail, moves); i >= 0 {
		i += len(m.head)
		way := oneOf(m.random, -1, 1)
		for left := m.between(1, 3); left > 0 && i+way < len(ops); left, i = left-1, i+way {
			if i+way < 0 || ops[i+way].Verb == script.Setup || ops[i+way].Verb == script.Submit || moves(ops[i+way]) {
				break
			}
			ops[i], ops[i+way] = ops[i+way], ops[i]
		}
	}
	m.follow(ops)
}

// aimAgain writes the next statement anew, at a key that is now in use.
func (m mutation) aimAgain() { m.rewriteNext(kindOf) }

func (m mutation) changeKind() {
	m.rewriteNext(func(st ast.Statement) feature.Set { return m.able.Minus(kindOf(st)) })
}

func kindOf(st ast.Statement) feature.Set {
	if _, executes := st.(*ast.Execute); executes {
		return feature.Of(feature.Insert, feature.Update, feature.Delete)
	}
	return feature.OfStatement(st)
}

func touchesRows(op script.Op) bool {
	switch op.SQL.(type) {
	case *ast.Insert, *ast.Update, *ast.Delete, *ast.Select, *ast.Execute, *ast.Vacuum:
		return op.Verb == script.Exec
	}
	return false
}

func (m mutation) rewriteNext(kinds func(ast.Statement) feature.Set) {
	i := slices.IndexFunc(m.tail, touchesRows)
	if i < 0 {
		m.insertTraffic()
		return
	}
	m.follow(m.head)
	m.follow(m.tail[:i])
	m.rewrite(m.tail[i], kinds(m.tail[i].SQL))
	m.resume(m.tail[i+1:])
}

func (g *generator) rewrite(op script.Op, kinds feature.Set) {
	if t := g.someTable(g.table(ast.Table(op.SQL))); t != nil {
		g.act(g.client(op.Client, op.Node), t, kinds.Intersect(g.able))
	}
}

// retell follows the course of ops, which were written for another schema or other
// jobs: the same clients run the same kinds of statement between the same moves.
func (g *generator) retell(ops []script.Op) {
	for _, op := range ops {
		j := g.runnable()
		_, prepares := op.SQL.(*ast.Prepare)
		switch {
		case op.Verb == script.Setup || op.Verb == script.Expect || prepares:
		case touchesRows(op):
			g.rewrite(op, kindOf(op.SQL))
		case op.Verb == script.Submit:
			g.resubmit(op.SQL)
		case op.Job == "":
			g.follow([]script.Op{op})
		case j == nil:
		case op.Verb == script.Release && g.held != nil:
			g.add(script.Op{Verb: script.Release, Job: g.held.name})
		case moves(op):
			g.unblock(j)
			g.advance(j)
		default:
			op.Job = oneOf(g.random, g.live()...).name
			g.follow([]script.Op{op})
		}
	}
	g.walk()
}

// resubmit submits a job with the kinds of change that st has.
func (g *generator) resubmit(st ast.Statement) {
	on := g.on
	for _, o := range changeOdds() {
		g.on = g.on.Without(o.feature)
	}
	g.on = g.on.Union(feature.OfStatement(st).Intersect(g.able))
	g.submitOn(g.someTable(g.table(ast.Table(st))))
	g.on = on
}

func (m mutation) changeJob() {
	ops := slices.Concat(m.head, m.tail)
	i := slices.IndexFunc(m.tail, func(op script.Op) bool { return op.Verb == script.Submit }) + len(m.head)
	if i < len(m.head) {
		i = slices.IndexFunc(ops, func(op script.Op) bool { return op.Verb != script.Setup })
	}
	if i < 0 {
		m.regrow()
		return
	}
	m.follow(ops[:i])
	m.submitOn(m.someTable(nil))
	m.retell(ops[i+1:])
}

func (m mutation) changeTable() {
	m.complete(m.random)
	m.setUp()
	m.retell(slices.Concat(m.head, m.tail))
}

func (m mutation) splice() {
	m.follow(m.head)
	m.retell(m.donor.Ops[m.IntN(len(m.donor.Ops)+1):])
}

// regrow keeps the head, and writes a new end.
func (m mutation) regrow() {
	m.follow(m.head)
	if len(m.live()) == 0 {
		m.round()
	} else {
		m.walk()
	}
}
