package textgen

import (
	"fmt"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
)

const autoIncrement = " AUTO_INCREMENT"

// setUp writes the tables and their rows. The main table is the first of g.tables.
func (g *generator) setUp() {
	if g.on.Has(feature.Check) {
		g.setup(enableChecks)
	}
	if g.on.Has(feature.Settings) {
		g.directBuilds = g.chance(50)
		g.setup("SET GLOBAL tidb_ddl_reorg_batch_size = %d", smallestBatch)
		if g.directBuilds {
			g.setup("SET GLOBAL tidb_ddl_enable_fast_reorg = OFF")
		}
	}
	shared := g.sharedColumns()
	if g.on.Has(feature.ForeignKey) {
		g.create(g.newParent(shared), g.rows+1)
	}
	t := g.newTable("t", shared)
	g.create(t, g.rows)
	slices.Reverse(g.tables)
	switch {
	case g.hasJob(feature.ExchangePartition) && t.partitioning != nil:
		spare := g.newSpare(t)
		if !g.exchange.doubles {
			g.create(spare, g.IntN(3))
			break
		}
		spare.rows = mapped(t.rows[:min(len(t.rows), 2)], func(r row) row { return r.movedTo(t, spare) })
		spare.reusedID, t.reusedID, t.keyedByID = true, true, false
		g.create(spare, 0)
	case g.hasJob(feature.RenameTables) && g.chance(40), len(g.tables) == 1 && (g.hasJob(feature.RenameTables) || g.hasJob(feature.DropTables) || g.may(feature.MultiTableWrite, 80) || g.may(feature.InsertSelect, 30)):
		g.create(g.newTable("u", shared), 2)
	}
}

const enableChecks = "SET GLOBAL tidb_enable_check_constraint = ON"

// sharedColumns returns the columns that every table has a copy of, so that they can be joined: id, a and b.
func (g *generator) sharedColumns() []*column {
	id := &column{name: "id", dataType: integerType(oneOf(g.random, 32, 32, 64)), notNull: true}
	id.values = id.plainValues()
	keyed := g.on.Has(feature.ForeignKey) || g.on.Has(feature.Partitions)
	// No conversion rounds an integer, so a change of type mostly starts from something else.
	rounds := g.hasJob(feature.ModifyColumn) && g.chance(55)
	a := g.newColumn("a", g.someType(func(f family) bool { return (!keyed || !f.large()) && (!rounds || f != integers) }))
	switch {
	case g.may(feature.ForeignKey, 45):
		a = g.newColumn("a", id.dataType)
	case g.on.Has(feature.MultiValuedIndex) && !g.on.Has(feature.ForeignKey) && g.able.Has(feature.JSON):
		a = g.newColumn("a", g.typeOf(documents, arrays))
	}
	b := g.newColumn("b", integerType(32))
	if g.chance(40) {
		b = g.newColumn("b", g.someType(anyFamily))
	}
	return []*column{id, a, b}
}

func copies(columns []*column) (all []*column) {
	for _, c := range columns {
		twin := *c
		all = append(all, &twin)
	}
	return all
}

func bareTable(name string, shared []*column) *table {
	t := &table{name: name, columns: copies(shared)}
	t.id, t.focus = t.columns[0], t.columns[1]
	return t
}

func (g *generator) newTable(name string, shared []*column) *table {
	t := bareTable(name, shared)
	if !g.on.Intersect(feature.Of(feature.GeneratedColumn, feature.OnUpdate, feature.ExpressionDefault)).Empty() || g.chance(15) {
		t.columns = append(t.columns, g.extraColumn(t))
	}
	if g.chance(25) {
		t.columns = shuffled(g.random, t.columns)
	}
	// The partitioning is drawn until it suits the theme's jobs.
	for range weightIf(g.on.Has(feature.Partitions) && (name == "t" || g.chance(30)), attempts) {
		if t.partitioning = g.newPartitioning(t); t.partitioning == nil || g.suitsJobs(t.partitioning) {
			break
		}
	}
	g.giveKey(t)
	least := 0
	if g.on.Has(feature.PartialIndex) || g.may(feature.MultiValuedIndex, 70) || g.on.Has(feature.GeneratedColumn) || g.hasJob(feature.DropIndex) || g.hasJob(feature.RenameIndex) || g.hasJob(feature.HideIndex) {
		least = 1
	}
	for range max(least, oneOf(g.random, 0, 1, 1, 1, 2)) {
		if x := g.newIndex(t, g.may(feature.UniqueKey, 65)); x != nil {
			t.indexes = append(t.indexes, x)
		}
	}
	if g.on.Has(feature.ForeignKey) && (!g.adds(feature.ForeignKey) || g.chance(15)) {
		g.tables = append(g.tables, t) // it may be its own parent
		if k := g.newForeignKey(t); k != nil {
			t.foreignKeys = append(t.foreignKeys, k)
		}
		g.tables = without(g.tables, t)
	}
	if g.on.Has(feature.Check) && (!g.adds(feature.Check) || g.chance(30)) {
		if k := g.newCheck(t); k != nil {
			k.enforced = k.enforced && !g.adds(feature.Check)
			t.checks = append(t.checks, k)
		}
	}
	return t
}

func (g *generator) suitsJobs(p *partitioning) bool {
	switch {
	case p.method == byKey && g.hasJob(feature.ExchangePartition):
		return false
	case p.counted():
		return !g.hasJob(feature.DropPartition) && !g.hasJob(feature.ReorganizePartition)
	}
	return !g.hasJob(feature.CoalescePartition)
}

// giveKey gives t its primary key, if it is to have one, and the ids that the server hands out.
func (g *generator) giveKey(t *table) {
	key := &index{name: "`PRIMARY`", primary: true, unique: true, clustered: g.chance(55), parts: wholeParts(t.id)}
	if g.hasJob(feature.DropPrimaryKey) || g.on.Has(feature.ShardRowID) {
		key.clustered = false
	}
	serial := &column{name: "seq", dataType: integerType(64), notNull: true, volatile: true, attributes: autoIncrement}
	switch {
	case g.hasJob(feature.AddPrimaryKey):
		key = nil
	case g.on.Has(feature.AutoRandom):
		serial.attributes, key.clustered = " AUTO_RANDOM", true
		fallthrough
	case g.may(feature.AutoIncrement, 55):
		t.columns, key.parts = slices.Insert(t.columns, 0, serial), wholeParts(serial)
	case g.on.Has(feature.AutoIncrement):
		t.id.attributes = autoIncrement
	case g.chance(22) && !g.hasJob(feature.DropPrimaryKey):
		key = nil
	case g.chance(18) && !t.focus.family.large():
		key.parts = oneOf(g.random, wholeParts(t.focus), wholeParts(t.focus, t.id), wholeParts(t.id, t.focus))
	}
	if key != nil {
		if t.partitioning != nil {
			g.fitPartitions(key, t.partitioning)
		}
		for _, c := range key.columns() {
			c.notNull = true
		}
		t.indexes, t.keyedByID = append(t.indexes, key), slices.Equal(key.columns(), []*column{t.id})
	}
	if g.on.Has(feature.ShardRowID) && (key == nil || !key.clustered) {
		t.options += fmt.Sprintf(" SHARD_ROW_ID_BITS = %d", g.between(1, 4))
	}
	if g.may(feature.AutoIncrement, 35) && !g.on.Has(feature.AutoRandom) {
		t.options += fmt.Sprintf(" AUTO_ID_CACHE = %d", oneOf(g.random, 1, 1, 2, 100))
	}
}

// newParent returns a table with keys that others can refer to.
func (g *generator) newParent(shared []*column) *table {
	t := bareTable("p", shared)
	t.keyedByID = true
	t.focus.notNull = t.focus.notNull && g.chance(50)
	t.indexes = []*index{{name: "`PRIMARY`", primary: true, unique: true, clustered: g.chance(65), parts: wholeParts(t.id)}}
	if !t.focus.equal(t.id.dataType) || g.chance(50) {
		x := &index{name: g.newName("i"), unique: g.chance(80) && g.able.Has(feature.UniqueKey), parts: wholeParts(t.focus)}
		if b := t.columns[2]; !b.family.large() && g.may(feature.CompositeIndex, 50) {
			x.parts = wholeParts(t.focus, b)
		}
		if g.may(feature.PartialIndex, 25) {
			x.condition = g.indexCondition(t)
		}
		t.indexes = append(t.indexes, x)
	}
	return t
}

// newSpare returns a table like t that has no partitions, to be exchanged with one of them.
func (g *generator) newSpare(t *table) *table {
	spare := t.like("u")
	spare.partitioning = nil
	at := g.IntN(len(t.partitioning.parts))
	g.exchange = exchange{spare, t.partitioning.parts[at].name, g.may(feature.WithoutValidation, 45)}
	member := t.partitioning.member(at)
	for _, c := range t.partitioning.columns {
		if own := spare.column(c.name); member != nil && c != t.id {
			// Most of its rows belong in the partition.
			own.values = append(slices.Repeat([]value{member[c]}, 3*len(own.values)), own.values...)
		}
	}
	if _, byID := member[t.id]; member != nil && !byID && g.on.Has(feature.WithoutValidation) && !g.exchange.doubles {
		spare.pinned = row{}
		for _, c := range t.partitioning.columns {
			spare.pinned[spare.column(c.name)] = member[c]
		}
	}
	return spare
}

// like returns an empty table with t's definition, less its foreign keys.
func (t *table) like(name string) *table {
	twin := &table{name: name, columns: copies(t.columns), options: t.options, keyedByID: t.keyedByID}
	own := func(c *column) *column {
		if i := slices.Index(t.columns, c); i >= 0 {
			return twin.columns[i]
		}
		return c
	}
	twin.id, twin.focus = own(t.id), own(t.focus)
	for _, c := range twin.columns {
		c.base = own(c.base)
	}
	for _, x := range t.publicIndexes() {
		y := *x
		y.parts = slices.Clone(x.parts)
		for i := range y.parts {
			y.parts[i].column = own(y.parts[i].column)
		}
		twin.indexes = append(twin.indexes, &y)
	}
	for _, k := range t.checks {
		same := *k
		same.name, same.column = k.name+name, own(k.column)
		twin.checks = append(twin.checks, &same)
	}
	return twin
}

func (t *table) definition() string {
	text := list(t.columns, (*column).definition)
	for _, more := range []string{list(t.indexes, (*index).definition), list(t.checks, (*check).definition), list(t.foreignKeys, (*foreignKey).definition)} {
		text += when(more != "", ", "+more)
	}
	if text = "CREATE TABLE " + t.name + " (" + text + ")" + t.options; t.partitioning != nil {
		text += " " + t.partitioning.String()
	}
	return text
}

// create writes a table and its first rows: those that it has been given, and so many more.
func (g *generator) create(t *table, rows int) {
	g.tables = append(g.tables, t)
	g.setup("%s", t.definition())
	// Tables share their first ids, so that joins and foreign keys find rows. A spare's would collide in the exchange.
	next := 0
	if t == g.exchange.table {
		next = g.lastID
	}
	spread := g.chance(65)
	// NULL is the one value that no comparison finds, so a key that may hold it often does.
	withNull := weightIf(!t.focus.notNull && len(t.indexesOn(t.focus)) > 0 && g.chance(30), rows)
	for n := range rows {
		next++
		for try := range attempts {
			r := g.newRow(t, number(next))
			switch _, pinned := t.pinned[t.focus]; {
			case try > 0 || pinned:
			case n+1 == withNull && n > 0:
				r[t.focus] = null
			case n == 0 && g.hasJob(feature.ModifyColumn) && g.chance(60):
				r[t.focus] = t.focus.values[len(t.focus.values)-1] // the unusual ones come last
			}
			repeats := slices.ContainsFunc(t.rows, func(other row) bool { return other.get(t.focus) == r.get(t.focus) })
			if t.admits(r, -1, inForce) && (!spread || !repeats || try > attempts/2) {
				t.rows = append(t.rows, r)
				break
			}
		}
	}
	if g.lastID = max(g.lastID, next); len(t.rows) > 0 {
		g.setup("INSERT %sINTO %s %s", when(!t.surelyTakesRows(), "IGNORE "), t.name, valuesClause(t.writable(), t.rows))
	}
}

// surelyTakesRows reports whether the generator's rough idea of values is enough to know that no first row is refused.
func (t *table) surelyTakesRows() bool {
	return len(t.checks)+len(t.foreignKeys) == 0 && (t.partitioning == nil || t.partitioning.counted()) &&
		!slices.ContainsFunc(t.columns, func(c *column) bool { return c.base != nil }) &&
		!slices.ContainsFunc(t.indexes, func(x *index) bool { return x.unique && !slices.Contains(x.columns(), t.id) }) &&
		!slices.ContainsFunc(without(t.writable(), t.id), func(c *column) bool {
			return slices.ContainsFunc(t.rows, func(r row) bool { return r[c] != null && !slices.Contains(c.plainValues(), r[c]) })
		})
}
