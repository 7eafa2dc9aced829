package migration

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/runner"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlfile"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

const (
	// The children of a table that take part: with a migration, and with a job that was made up.
	mostChildren, fewChildren = 8, 1
	// maxSetupBytes leaves a scenario's file room for the clients.
	maxSetupBytes = 512 << 10
)

// Refusal is the error of a migration that the server refuses, even on empty tables.
type Refusal struct {
	Statement sqlfile.Statement
	Cause     *trace.Error
}

func (r *Refusal) Error() string {
	return fmt.Sprintf("%s: the server refuses %q: %s", r.Statement.Place(), r.Statement.Brief(), explain(r.Cause))
}

// plan is what a rehearsal has shown of a migration.
type plan struct {
	setUp
	// start holds the tables at first, and pools all that there ever are. Parents come first.
	start []*table
	pools []*pool
	steps []*step
	notes []string
	// ran is set once a scenario of a made-up job has been judged.
	ran bool
}

// step is one statement of the migration.
type step struct {
	sqlfile.Statement
	// job is its name in scenarios, or "" for a statement that writes rows.
	job           string
	before, after []*table
	// subjects holds the tables that it names, its own first, and focus the columns that it bears on.
	subjects []*pool
	focus    []*column
	// holds begins with the queue, and ends before the job does.
	holds []hold
	// rows is the most that a table may have at first, if the migration is to get past this statement.
	rows int
	// refusal is what the server says if they have more.
	refusal *trace.Error
}

// hold is a point at which a job can be held, and the tables as clients see them there.
type hold struct {
	phase  script.Phase
	tables []*table
}

func (p *plan) stages() [][]*table {
	return append([][]*table{p.start}, mapped(p.steps, func(s *step) []*table { return s.after })...)
}

func (p *plan) jobs() []*step { return where(p.steps, func(s *step) bool { return s.job != "" }) }

// rehearse runs a migration twice: on empty tables, to learn what it makes of them, and then on rows, to learn its phases.
func rehearse(ctx context.Context, d driver.Driver, from *schema, migration []sqlfile.Statement, rng *rand.Rand) (*plan, error) {
	p, children := &plan{}, mostChildren
	if migration[0].File == madeUp {
		children = fewChildren
	}
	var leftOut []string
	if p.setUp, leftOut = from.setUpFor(namedBy(migration), children); len(leftOut) > 0 {
		p.notes = append(p.notes, fmt.Sprintf("only %d children take part, and these do not: %s", children, strings.Join(leftOut, ", ")))
	}
	all := slices.Concat(p.creates, p.late, mapped(migration, sqlfile.Statement.SQL))
	if err := onServer(ctx, d, all, func(on *server) error { return p.learnTables(ctx, on, migration, rng) }); err != nil {
		return nil, err
	}
	if size := len(p.whole(poolRows).String()); size > maxSetupBytes {
		return nil, &Unusable{fmt.Errorf("the migration, its tables and their rows pass the limit of %d KiB; test it in parts", maxSetupBytes>>10)}
	}
	return p, p.learnPhases(ctx, d)
}

func (p *plan) learnTables(ctx context.Context, on *server, migration []sqlfile.Statement, rng *rand.Rand) error {
	for _, statement := range slices.Concat(p.creates, p.late) {
		if refusal := on.run(ctx, statement); refusal != nil {
			return &Refusal{sqlfile.Statement{File: "the schema, as the server prints it", Line: 1, Text: statement.String()}, refusal}
		}
	}
	p.start = succeed(nil, on.definitions(ctx), nil)
	slices.SortStableFunc(p.start, func(a, b *table) int { return slices.Index(p.order, a.Name) - slices.Index(p.order, b.Name) })
	for _, statement := range migration {
		if refusal := on.run(ctx, statement.SQL()); refusal != nil {
			return &Refusal{statement, refusal}
		}
		p.add(statement, func() []*definition { return on.definitions(ctx) })
	}
	if on.err == nil {
		p.chooseValues()
		p.fill(ctx, on, rng)
	}
	return nil
}

// add appends a statement that has just run, after which the tables have these definitions.
func (p *plan) add(statement sqlfile.Statement, definitions func() []*definition) {
	tables := p.stages()[len(p.steps)]
	s := &step{Statement: statement, before: tables, after: tables}
	if l := statement.Words(); l.IsDDL() {
		s.job, s.after = fmt.Sprintf("j%d", len(p.jobs())+1), succeed(tables, definitions(), l)
		s.aim()
	}
	p.steps = append(p.steps, s)
	p.pools = distinct(mapped(slices.Concat(p.stages()...), func(t *table) *pool { return t.pool }))
}

func (p *plan) chooseValues() {
	migration := slices.Concat(mapped(p.steps, (*step).Words)...)
	for _, pool := range p.pools {
		pool.chooseValues(migration)
	}
}

// aim finds the tables and the columns that a statement bears on: those that it names, and those of the indexes and constraints that it names.
func (s *step) aim() {
	l, both := s.Words(), slices.Concat(s.before, s.after)
	for _, name := range sqlfile.Tables(s.Statement) {
		for _, t := range where(both, func(t *table) bool { return t.Name == name }) {
			t.pool.changed, s.subjects = true, append(s.subjects, t.pool)
			about := slices.Clone(l)
			elements, _ := t.elements()
			for _, element := range where(elements, func(e words.List) bool { return e.Starts("primary", "unique", "key", "constraint") }) {
				if name := firstOf(element, func(w words.Word) bool { return !w.Is("unique", "key", "constraint") }); l.Mentions(name.Text) {
					about = append(about, element...)
				}
			}
			if t.Partitioning != nil && l.Has("partition", "partitioning") {
				about = append(about, words.Split(list(t.Partitioning.Columns, sqlfile.Quote))...)
			}
			s.focus = append(s.focus, columnsOf(t.sources(about))...)
		}
	}
	s.subjects, s.focus = distinct(s.subjects), distinct(s.focus)
}

// learnPhases runs the migration on all the rows and then, while a statement fails over them, on fewer.
func (p *plan) learnPhases(ctx context.Context, d driver.Driver) (err error) {
	pending := p.steps
	for _, rows := range []int{poolRows, 1, 0} {
		var record *trace.Trace
		if record, err = runner.Run(ctx, d, p.whole(rows), false); ctx.Err() != nil {
			return ctx.Err()
		}
		if at := slices.IndexFunc(record.Steps, refusedSetup); at >= 0 && rows == poolRows {
			p.notes = append(p.notes, "the tables get fewer rows, as the server refuses those that were made: "+explain(record.Steps[at].Result.Err))
		}
		for len(pending) > 0 && pending[0].learn(record, rows, p.placeAmongWrites(pending[0])) {
			pending = pending[1:]
		}
		if len(pending) == 0 {
			return nil
		}
	}
	// A job that fails only when it is held, or that ends the server, is for the walk to judge.
	for _, s := range pending {
		if len(s.holds) == 0 && s.job != "" {
			s.holds = []hold{{script.Queued, s.before}}
		}
	}
	return err
}

func refusedSetup(s trace.Step) bool {
	return s.Op.Verb == script.Setup && s.Result != nil && s.Result.Err != nil
}

func (p *plan) placeAmongWrites(s *step) int {
	return slices.Index(where(p.steps, func(other *step) bool { return other.job == "" }), s)
}

// learn reads what a statement did in a run with so many rows, and reports whether it succeeded. A write is the nth of the migration's.
func (s *step) learn(record *trace.Trace, rows, nth int) bool {
	s.rows = rows
	if s.job == "" {
		writes := where(record.Steps, func(t trace.Step) bool {
			return t.Op.Client == migrator && words.Of(t.Op.SQL).IsDML() && t.Result != nil
		})
		if nth >= len(writes) {
			return false
		}
		s.refusal = cmp.Or(s.refusal, writes[nth].Result.Err)
		return writes[nth].Result.Err == nil
	}
	s.holds = []hold{{script.Queued, s.before}}
	for _, t := range record.Steps {
		for _, update := range t.Updates {
			switch j := firstOf(update.Jobs, func(j trace.Job) bool { return j.Name == s.job }); {
			case j.Ended():
				s.refusal = cmp.Or(s.refusal, j.Err)
				return j.Err == nil
			case j.Phase != script.Queued && !j.RollingBack && update.Catalog != nil:
				s.holds = append(s.holds, hold{j.Phase, midway(update.Catalog, s.before, s.after)})
			}
		}
	}
	return false
}

// overRows says what the server made of the rows, or nothing if it took them.
func (s *step) overRows() string {
	if s.refusal == nil {
		return ""
	}
	return fmt.Sprintf("%s; so from here on the tables begin with at most %s", explain(s.refusal), printable.Plural(s.rows, "row"))
}
