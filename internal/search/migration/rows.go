package migration

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlfile"
)

const (
	// poolRows is how many rows are made for a table that the migration changes, and neighbourRows for another.
	poolRows, neighbourRows = 40, 8
	// sharedParents is how many rows of a parent have children, unless the child's keys need more.
	sharedParents = 3
	// A row gets so many tries, and a table is full after so many rows in turn have found no place.
	rowTries, fullAfter = 40, 3
)

// row has a value for each column that its table ever has.
type row struct {
	values map[*column]value
	// parents holds the rows to which it refers.
	parents []*row
}

func (r *row) clone() *row { return &row{maps.Clone(r.values), r.parents} }

func valuesClause(fields []*field, rows ...*row) string {
	return "(" + list(fields, (*field).quoted) + ") VALUES " + list(rows, func(r *row) string {
		return "(" + list(fields, func(f *field) string { return f.literal(r.values[f.column]) }) + ")"
	})
}

// reference is a foreign key that a table has at some time.
type reference struct {
	columns, targets []*column
	parent           *pool
	nullable         bool
	// closesCycle is set if the parent is made after the child. The key then names the parent's first row, or none.
	closesCycle bool
}

// trial is a table that must accept a row.
type trial struct {
	into   string
	fields []*field
}

// filler makes rows, and lets the server say which fit. The migration has run there, on empty tables.
type filler struct {
	*plan
	on     *server
	rng    *rand.Rand
	begun  map[*pool]bool
	copies int
}

const allowRandomIDs = "allow_auto_random_explicit_insert = ON"

func (p *plan) fill(ctx context.Context, on *server, rng *rand.Rand) {
	f := &filler{plan: p, on: on, rng: rng, begun: map[*pool]bool{}}
	for _, pool := range p.pools {
		f.fill(ctx, pool)
	}
}

func (f *filler) fill(ctx context.Context, p *pool) {
	if f.begun[p] {
		return
	}
	f.begun[p] = true
	references := f.referencesOf(p)
	for _, k := range where(references, func(k reference) bool { return !k.closesCycle }) {
		f.fill(ctx, k.parent)
	}
	trials := f.trialsOf(ctx, p)
	// A statement with variables of its own, as a copy has, ends its connection.
	f.on.must(ctx, &ast.Raw{Text: "SET foreign_key_checks = OFF, " + allowRandomIDs})
	refusal := f.addRows(ctx, p, references, trials)
	if len(p.rows) == 0 && len(trials) > 1 {
		refusal = f.addRows(ctx, p, references, trials[:1])
	}
	if len(p.rows) == 0 && refusal != nil {
		f.notes = append(f.notes, fmt.Sprintf("no row could be made for table %s: %s", p.name(), explain(refusal)))
	}
}

func (p *plan) referencesOf(child *pool) (all []reference) {
	for stage, tables := range p.stages() {
		t := tableOf(tables, child)
		for i := 0; t != nil && i < len(t.ForeignKeys); i++ {
			key := t.ForeignKeys[i]
			parent := tableNamed(tables, key.Parent)
			if parent == nil {
				continue
			}
			own, targets := mapped(key.Columns, t.field), mapped(key.ParentColumns, parent.field)
			if !slices.Contains(own, nil) && !slices.Contains(targets, nil) &&
				!slices.ContainsFunc(all, func(k reference) bool { return k.parent == parent.pool && slices.Equal(k.columns, columnsOf(own)) }) {
				all = append(all, reference{
					columns: columnsOf(own), targets: columnsOf(targets), parent: parent.pool,
					nullable: !slices.ContainsFunc(own, func(f *field) bool { return f.NotNull }), closesCycle: stage == 0 && slices.Index(tables, parent) > slices.Index(tables, t),
				})
			}
		}
	}
	return all
}

// trialsOf returns a table as it is at first, and in each later form. One that is to be exchanged must also fit its partition.
func (f *filler) trialsOf(ctx context.Context, p *pool) (trials []trial) {
	copyOf := func(t *table) string {
		f.copies++
		name := fmt.Sprintf("ddlfuzz_trial_%d", f.copies)
		f.on.must(ctx, t.copyAs(name).SQL())
		return name
	}
	last := tableOf(f.steps[len(f.steps)-1].after, p)
	for _, t := range slices.CompactFunc(slices.Clone(p.versions), func(a, b *table) bool { return a.create == b.create }) {
		if last != nil && t.create == last.create {
			trials, last = append(trials, trial{t.quoted(), t.writable()}), nil
		} else {
			trials = append(trials, trial{copyOf(t), t.writable()})
		}
	}
	for _, s := range f.steps {
		l := s.Words()
		at, named := l.Index("exchange partition"), sqlfile.Tables(s.Statement)
		if t := tableOf(s.before, p); at >= 0 && t != nil && len(named) == 2 && named[1] == t.Name {
			partitioned := tableNamed(s.before, named[0])
			for _, own := range t.fields {
				own.usual, own.bound = partitioned.field(own.Name).usual, partitioned.field(own.Name).bound
			}
			trials = append(trials, trial{copyOf(partitioned) + " PARTITION (" + sqlfile.Quote(l[at+2].Text) + ")", t.writable()})
		}
	}
	return trials
}

// addRows returns the last refusal of a row.
func (f *filler) addRows(ctx context.Context, p *pool, references []reference, trials []trial) (refusal *trace.Error) {
	wanted := neighbourRows
	if p.changed {
		wanted = poolRows
	}
	for misses := 0; len(p.rows) < wanted && misses < fullAfter*rowTries && f.on.err == nil; misses++ {
		r := f.candidate(p, references, misses)
		if refusal = f.try(ctx, r, trials); refusal == nil {
			p.rows, misses = append(p.rows, r), -1
		}
	}
	return refusal
}

// candidate returns the next row in the order of the values or, the more often that has been refused, one that strays from it.
func (f *filler) candidate(p *pool, references []reference, misses int) *row {
	n, r := len(p.rows), &row{values: map[*column]value{}}
	for _, t := range p.versions {
		for _, c := range where(t.fields, func(c *field) bool { return r.values[c.column] == "" }) {
			v := c.usual[n%len(c.usual)]
			switch {
			case c.bound && misses > 0 && misses < rowTries/2:
				v = c.usual[(n+misses)%len(c.usual)]
			case misses >= rowTries && !c.NotNull && chance(f.rng, misses/2):
				v = null
			case misses >= rowTries/2 && (c.bound || chance(f.rng, 30)):
				v = c.usual[f.rng.IntN(1+f.rng.IntN(len(c.usual)))]
			}
			r.values[c.column] = v
		}
	}
	for _, k := range references {
		parent := r
		switch parents := k.parent.rows; {
		case k.closesCycle:
			parent = nil
		case len(parents) > 0 && misses == 0:
			parent = parents[n%min(len(parents), sharedParents)]
		case len(parents) > 0:
			parent = oneOf(f.rng, parents[n%len(parents)], oneOf(f.rng, parents...))
		case k.parent != p || k.nullable:
			parent = nil // as for the root of a tree
		}
		for i, c := range k.columns {
			switch {
			case parent != nil:
				r.values[c] = parent.values[k.targets[i]]
			case k.nullable:
				r.values[c] = null
			default:
				r.values[c] = k.targets[i].usual[0]
			}
		}
		if parent != nil && parent != r {
			r.parents = append(r.parents, parent)
		}
	}
	return r
}

// try leaves a row in all the tables, or in none.
func (f *filler) try(ctx context.Context, r *row, trials []trial) *trace.Error {
	f.on.must(ctx, &ast.Begin{})
	for _, t := range trials {
		if refusal := f.on.text(ctx, "INSERT INTO "+t.into+" "+valuesClause(t.fields, r)); refusal != nil {
			f.on.must(ctx, &ast.Rollback{})
			return refusal
		}
	}
	return f.on.run(ctx, &ast.Commit{})
}
