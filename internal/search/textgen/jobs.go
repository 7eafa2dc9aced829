package textgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

// change is a clause of an ALTER TABLE, or a whole statement.
type change struct {
	sql  string
	kind course.Kind
	// alone is set if it shares no ALTER with another, and statement if it is no ALTER.
	alone, statement bool
	// jobs is how many the server makes of it, if more than one.
	jobs int
	// variable is an assignment that its session needs.
	variable string
	// doubtful is set if the server is likely to refuse it at once.
	doubtful bool

	// What it is about, besides its table.
	columns []*column
	indexes []*index
	others  []*table
	// reads holds the columns that it needs as they are.
	reads []*column

	// These tell the generator's tables that it was submitted, was cancelled, or shows. Each may be nil.
	begin, undo, publish func()
}

// overlaps reports whether TiDB would refuse the two in one ALTER.
func (c *change) overlaps(other *change) bool {
	return c.alone || other.alone || share(c.indexes, other.indexes) ||
		share(c.columns, other.columns) || share(c.reads, other.columns) || share(c.columns, other.reads)
}

// jobKind is a way to change a table.
type jobKind struct {
	feature feature.Feature
	weight  int
	// needs is what the tables must have.
	needs feature.Set
	// write returns nil if the table does not lend itself to it.
	write func(*generator, *table) *change
}

// jobKinds favours the jobs that read or convert rows, and so have the most ways to go wrong.
func jobKinds() []jobKind {
	none, partitions := feature.Set{}, feature.Of(feature.Partitions)
	checks, foreignKeys := feature.Of(feature.Check), feature.Of(feature.ForeignKey)
	return []jobKind{
		{feature.ModifyColumn, 54, none, (*generator).modifyColumn},
		{feature.ModifyColumn, 7, checks, (*generator).modifyColumn},
		{feature.ModifyColumn, 6, foreignKeys, (*generator).modifyColumn},
		{feature.ModifyColumn, 7, partitions, (*generator).modifyColumn},
		{feature.ModifyColumn, 6, feature.Of(feature.AutoIncrement), (*generator).modifyCounter},
		{feature.AddColumn, 16, none, (*generator).addColumn},
		{feature.DropColumn, 9, none, (*generator).dropColumn},
		{feature.RenameColumn, 3, none, (*generator).renameColumn},
		{feature.AlterDefault, 3, none, (*generator).alterDefault},
		{feature.ConvertCollation, 3, none, (*generator).convertCharset},

		{feature.AddIndex, 12, none, (*generator).addIndex},
		{feature.AddUniqueIndex, 16, none, (*generator).addUniqueIndex},
		{feature.AddPrimaryKey, 4, none, (*generator).addPrimaryKey},
		{feature.DropIndex, 6, none, (*generator).dropIndex},
		{feature.DropPrimaryKey, 2, none, (*generator).dropPrimaryKey},
		{feature.RenameIndex, 2, none, (*generator).renameIndex},
		{feature.HideIndex, 2, none, (*generator).hideIndex},

		{feature.AddConstraint, 10, checks, (*generator).addCheck},
		{feature.DropConstraint, 2, checks, (*generator).dropCheck},
		{feature.AddConstraint, 14, foreignKeys, (*generator).addForeignKey},
		{feature.DropConstraint, 2, foreignKeys, (*generator).dropForeignKey},

		{feature.AddPartition, 4, partitions, (*generator).addPartition},
		{feature.CoalescePartition, 2, partitions, (*generator).coalescePartition},
		{feature.DropPartition, 3, partitions, (*generator).dropPartition},
		{feature.TruncatePartition, 3, partitions, (*generator).truncatePartition},
		{feature.ReorganizePartition, 5, partitions, (*generator).reorganizePartition},
		{feature.ExchangePartition, 11, partitions, (*generator).exchangePartition},
		{feature.RemovePartitioning, 3, partitions, (*generator).removePartitioning},
		{feature.Repartition, 8, none, (*generator).repartition},

		{feature.CreateTable, 2, none, (*generator).createTable},
		{feature.CreateTable, 2, checks, (*generator).createTable},
		{feature.RenameTable, 3, none, (*generator).renameTable},
		{feature.RenameTables, 3, none, (*generator).renameTables},
		{feature.RenameTables, 4, foreignKeys, (*generator).renameTables},
		{feature.TruncateTable, 2, none, (*generator).truncateTable},
		{feature.DropTable, 1, none, (*generator).dropTable},
		{feature.DropTables, 1, none, (*generator).dropTables},
		{feature.DropTables, 5, foreignKeys, (*generator).dropTables},
		{feature.AutoIncrement, 2, feature.Of(feature.AutoIncrement), (*generator).rebaseIDs},
		{feature.ShardRowID, 1, feature.Of(feature.ShardRowID), (*generator).shardRowIDs},
	}
}

// job is the generator's guess at a submitted statement.
type job struct {
	name    string
	changes []*change
	tables  []*table // the first is its own
	course.Plan
	phase         script.Phase
	length        int // of its course
	shown, undone bool
}

func (j *job) started() bool { return j.phase != script.Queued }
func (j *job) ended() bool   { return j.phase == script.Done }

func (j *job) onWholeTables() bool { return j.changes[0].kind == course.WholeTable }

func (j *job) tell(event func(*change) func()) {
	for _, c := range j.changes {
		if f := event(c); f != nil {
			f()
		}
	}
}

// someChange returns one of the theme's kinds, or if strays is set, of any kind that the tables allow.
func (g *generator) someChange(t *table, strays bool) *change {
	kind := oneOf(g.random, g.kinds...)
	if strays && !g.clientsRest {
		kind, _ = weighted(g.random, jobKinds(), func(k jobKind) int {
			// Those that bear on the theme's constraints or partitions are preferred.
			return weightIf(g.able.Has(k.feature) && g.on.Covers(k.needs), min(k.weight, 12)*(1+weightIf(!k.needs.Empty(), 2)))
		})
	}
	if kind.write == nil {
		return nil
	}
	return kind.write(g, t)
}

// submit writes a job, and reports whether it found one.
func (g *generator) submit() bool {
	for try := 0; try < 2*attempts && len(g.tables) > 0 && len(g.jobs) < maxJobs; try++ {
		t := g.tables[0]
		if g.chance(12 + weightIf(len(g.related(t)) > 0, 25)) {
			t = oneOf(g.random, g.tables...)
		}
		anyKind := try >= attempts || len(g.jobs) > 0 && g.chance(55-weightIf(g.aimsAtJob(), 40))
		first := g.someChange(t, anyKind)
		if len(g.jobs) == 0 && g.exchange.table != nil && g.chance(85) {
			// Most other jobs would leave the two tables unlike.
			t, first = g.tables[0], g.exchangePartition(g.tables[0])
		}
		if first != nil && first.doubtful && g.aimsAtJob() && try < attempts-1 && g.chance(85) {
			continue
		}
		if first != nil {
			changes := g.accompanied(t, first)
			g.hasLikelyJob = g.hasLikelyJob || !anyKind && !slices.ContainsFunc(changes, func(c *change) bool { return c.doubtful })
			g.send(t, changes)
			return true
		}
	}
	return false
}

// accompanied returns the changes of one ALTER: the first, and perhaps others.
func (g *generator) accompanied(t *table, first *change) []*change {
	changes := []*change{first}
	join := func(c *change) {
		if c != nil && len(changes) < 3 && !slices.ContainsFunc(changes, c.overlaps) {
			changes = append(changes, c)
		}
	}
	// A change that takes one step is undone only if a longer one beside it fails.
	if first.kind == course.Instant && g.able.Covers(feature.Of(feature.MultiChange, feature.AddUniqueIndex)) && g.chance(30) {
		if join(g.addUniqueIndex(t)); len(changes) > 1 {
			g.repairs, g.faults = 0, max(g.faults, 60)
		}
	}
	for range weightIf(g.may(feature.MultiChange, 85), oneOf(g.random, 2, 2, 4)) {
		join(g.someChange(t, g.chance(60)))
	}
	return shuffled(g.random, changes)
}

func (g *generator) send(t *table, changes []*change) {
	j := &job{name: g.newName("j"), changes: changes, tables: []*table{t}}
	var kinds []course.Kind
	variables := g.jobVariables()
	for _, c := range changes {
		kinds, j.tables = append(kinds, c.kind), append(j.tables, c.others...)
		if c.variable != "" {
			variables = append(variables, c.variable)
		}
	}
	if j.Plan = g.courses.PlanOfKinds(kinds); g.directBuilds {
		j.Ahead = j.Ahead.Unmerged()
	}
	if first := changes[0]; j.onWholeTables() {
		j.Ahead, j.Early = slices.Repeat(j.Ahead, max(first.jobs, 1)), first.jobs <= 1
	}
	j.length = len(j.Ahead)
	sql := when(!changes[0].statement, "ALTER TABLE "+t.name+" ") + list(changes, func(c *change) string { return c.sql })
	if len(variables) > 0 {
		sql = "SET STATEMENT " + strings.Join(variables, ", ") + " FOR " + sql
	}
	g.jobs = append(g.jobs, j)
	g.add(script.Op{Verb: script.Submit, Job: j.name, Node: g.someNode(), SQL: sqlparse.Statement(sql)})
	j.tell(func(c *change) func() { return c.begin })
}

// queue submits a job while others have yet to end. It may be one of those over again, as from a client that retries.
func (g *generator) queue() bool {
	earlier := oneOf(g.random, g.live()...)
	switch {
	case earlier == nil || len(g.jobs) >= maxJobs:
		return false
	case earlier.onWholeTables() && g.chance(70):
		return g.contend(earlier)
	case g.chance(80):
		return g.submit()
	}
	again := mapped(earlier.changes, func(c *change) *change {
		same := *c
		same.begin, same.undo, same.publish = nil, nil, nil
		return &same
	})
	g.send(earlier.tables[0], again)
	return true
}

// contend submits a job on one of the tables that another is about to drop, empty or rename.
func (g *generator) contend(j *job) bool {
	t := oneOf(g.random, where(j.tables, func(t *table) bool { return slices.Contains(g.tables, t) })...)
	rivals := feature.Of(feature.RenameTable, feature.TruncateTable, feature.CreateTable, feature.AddConstraint)
	kind, ok := weighted(g.random, jobKinds(), func(k jobKind) int {
		return weightIf(g.able.Intersect(rivals).Has(k.feature) && g.on.Covers(k.needs), 1+weightIf(k.feature == feature.RenameTable, 2))
	})
	if t == nil || !ok {
		return false
	}
	c := kind.write(g, t)
	if c != nil {
		g.send(t, []*change{c})
	}
	return c != nil
}

var smallBatches = fmt.Sprintf("tidb_ddl_reorg_batch_size = %d", smallestBatch)

func (g *generator) jobVariables() (assignments []string) {
	if !g.on.Has(feature.JobVariables) {
		return nil
	}
	if g.severalBatches() {
		assignments = append(assignments, smallBatches)
	}
	if g.may(feature.NonStrict, 70) {
		assignments = append(assignments, "sql_mode = ''")
	}
	if g.may(feature.TimeZone, 70) {
		assignments = append(assignments, "time_zone = "+oneOf(g.random, "'+08:00'", "'-05:00'"))
	}
	return assignments
}
