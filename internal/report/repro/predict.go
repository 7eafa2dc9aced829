package repro

import (
	"context"
	"maps"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/runner"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/outline"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// Predict describes a scenario that has not run. It supposes that each job goes through the usual phases, and that
// a statement waits only where an expect line says so. It asserts the expect lines, and that the indexes are sound.
func Predict(ctx context.Context, s *script.Script) (*Reproducer, error) {
	record, err := runner.Run(ctx, &predictor{script: s, tables: map[string]*ast.CreateTable{}, txns: map[string]*predictedTxn{}}, s, true)
	if err != nil {
		return nil, err
	}
	for _, step := range record.Steps {
		if step.Outcome == trace.Missed {
			return nil, &Unwritable{"only a server can tell how " + step.Op.Job + " gets to " + step.Op.Phase.String() + "; name one with --target"}
		}
	}
	r, err := Of(s, record, nil)
	if err != nil {
		return nil, err
	}
	for _, step := range r.Steps {
		step.Came = nil
	}
	return r, nil
}

// predictor is a target with no data, which knows only of phases and metadata locks.
type predictor struct {
	script *script.Script
	// tables holds the definitions as they were created. One outside the subset is nil.
	tables  map[string]*ast.CreateTable
	jobs    []*predictedJob
	txns    map[string]*predictedTxn
	blocked []string
	update  trace.Update
}

type predictedJob struct {
	trace.Job
	sql   ast.Statement
	ahead course.Course
	// owed: a step of it was blocked.
	owed bool
}

type predictedTxn struct {
	words words.List
	// holds has the jobs that have changed a table since the transaction read it.
	holds []*predictedJob
}

func (p *predictor) Info() driver.Info {
	info := driver.Info{Abilities: p.script.Needs(), Nodes: 1}
	for _, op := range p.script.Ops {
		info.Nodes = max(info.Nodes, int(op.Node)+1)
	}
	return info
}

func (p *predictor) Open(context.Context, *script.Script, bool) (driver.Session, error) {
	return p, nil
}
func (*predictor) Close() error                       { return nil }
func (*predictor) Inspector() driver.Inspector        { return nil }
func (*predictor) Crash(context.Context) *trace.Crash { return nil }

func (p *predictor) Setup(_ context.Context, s ast.Statement) (trace.Result, error) {
	p.define(s)
	return trace.Result{}, nil
}

// define follows the names of the tables through a statement.
func (p *predictor) define(s ast.Statement) {
	_, text := words.JobVariables(s)
	list, scope := words.Split(text), course.ScopeOf(s)
	switch {
	case !list.IsDDL():
		return
	case scope.Creates && len(scope.Changes) > 0:
		p.tables[scope.Changes[0]], _ = outline.Of(s).Statement.(*ast.CreateTable)
	case list.Starts("drop table", "drop tables"):
		maps.DeleteFunc(p.tables, func(name string, _ *ast.CreateTable) bool { return slices.Contains(scope.Changes, name) })
	case list.Has("rename"):
		for pair := range slices.Chunk(scope.Changes, 2) {
			if def, exists := p.tables[pair[0]]; exists && len(pair) == 2 {
				delete(p.tables, pair[0])
				p.tables[pair[1]] = def
			}
		}
	}
	p.update.Catalog = p.catalog()
}

func (p *predictor) catalog() *trace.Catalog {
	c := &trace.Catalog{}
	for _, name := range slices.Sorted(maps.Keys(p.tables)) {
		c.Tables = append(c.Tables, trace.Table{Name: name})
	}
	return c
}

func (p *predictor) Submit(_ context.Context, op script.Op) error {
	j := &predictedJob{Job: trace.Job{Name: op.Job}, sql: op.SQL, ahead: p.courseOf(op.SQL)}
	p.jobs = append(p.jobs, j)
	p.report(j)
	return nil
}

func (p *predictor) courseOf(s ast.Statement) course.Course {
	if course.ScopeOf(s).Creates {
		return nil
	}
	if known := outline.Of(s).Statement; p.tables[ast.Table(known)] != nil {
		return course.Table(nil).PlanOf(p.tables[ast.Table(known)], known).Ahead
	}
	phases := meta.Protocol{}.Plan(meta.Predict(s, true, true))
	if drop := course.Usual(course.DropIndex); phases == drop.Phases() {
		return drop
	}
	return phases.List()
}

func (p *predictor) report(j *predictedJob) {
	j.Ahead = j.ahead.Phases()
	p.update.Jobs = append(slices.DeleteFunc(p.update.Jobs, func(other trace.Job) bool { return other.Name == j.Name }), j.Job)
}

func (p *predictor) job(name string) *predictedJob {
	return p.jobs[slices.IndexFunc(p.jobs, func(j *predictedJob) bool { return j.Name == name })]
}

func (p *predictor) Step(_ context.Context, name string) (driver.Reply, error) {
	j := p.job(name)
	for _, txn := range p.txns {
		j.owed = j.owed || slices.Contains(txn.holds, j)
	}
	if j.owed || j.Paused {
		return driver.Reply{Outcome: trace.Blocked}, nil
	}
	for _, txn := range p.txns {
		if txn.words.Mentions(course.ScopeOf(j.sql).Changes...) {
			txn.holds = append(txn.holds, j)
		}
	}
	if len(j.ahead) > 0 {
		j.Phase, j.ahead = j.ahead[0], j.ahead[1:]
	} else if j.Phase = script.Done; !j.RollingBack {
		p.define(j.sql)
	}
	p.report(j)
	return driver.Reply{}, nil
}

func (p *predictor) Exec(ctx context.Context, op script.Op) (driver.Reply, error) {
	i := slices.IndexFunc(p.script.Ops, func(other script.Op) bool { return other.Line == op.Line && other.Line > 0 })
	if i >= 0 && i+1 < len(p.script.Ops) && p.script.Ops[i+1].Want != nil && p.script.Ops[i+1].Want.Kind == script.ExpectBlocked {
		p.blocked = append(p.blocked, op.Client)
		return driver.Reply{Outcome: trace.Blocked}, nil
	}
	switch list := words.Of(op.SQL); {
	case list.Starts("begin", "start", "commit", "rollback") && !list.Starts("rollback to") || list.IsDDL():
		p.define(op.SQL)
		p.endTransaction(ctx, op.Client)
		if list.Starts("begin", "start") {
			p.txns[op.Client] = &predictedTxn{}
		}
	case p.txns[op.Client] != nil:
		p.txns[op.Client].words = append(p.txns[op.Client].words, list...)
	}
	return driver.Reply{Result: &trace.Result{}}, nil
}

// endTransaction lets go of whatever may have waited for a client.
func (p *predictor) endTransaction(ctx context.Context, client string) {
	if p.txns[client] == nil {
		return
	}
	delete(p.txns, client)
	for len(p.blocked) > 0 {
		_ = p.Interrupt(ctx, p.blocked[0])
	}
	for _, j := range p.jobs {
		if j.owed {
			j.owed = false
			_, _ = p.Step(ctx, j.Name)
		}
	}
}

func (p *predictor) Interrupt(_ context.Context, client string) error {
	p.blocked = slices.DeleteFunc(p.blocked, func(name string) bool { return name == client })
	p.update.Arrivals = append(p.update.Arrivals, trace.Arrival{Client: client})
	return nil
}

func (p *predictor) Control(_ context.Context, op script.Op) (driver.Reply, error) {
	switch op.Verb {
	case script.Cancel, script.Kill:
		if j := p.job(op.Job); j.Phase < script.Public && !j.RollingBack {
			j.ahead, j.RollingBack = course.Table(nil).WayBack(j.sql, j.Phase), true
		}
	case script.Pause, script.Resume:
		p.job(op.Job).Paused = op.Verb == script.Pause
		p.report(p.job(op.Job))
	default:
	}
	return driver.Reply{}, nil
}

func (p *predictor) Settle(context.Context) (update trace.Update, _ error) {
	update, p.update = p.update, trace.Update{}
	if update.Jobs != nil {
		update.Catalog = p.catalog()
	}
	return update, nil
}

func (p *predictor) Observe(context.Context) ([]trace.View, error) {
	view := trace.View{Catalog: *p.catalog()}
	for _, t := range view.Catalog.Tables {
		view.Tables = append(view.Tables, trace.TableView{Name: t.Name})
	}
	return []trace.View{view}, nil
}
