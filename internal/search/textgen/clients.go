package textgen

import (
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

type client struct {
	name string
	node script.Node
	// open is set in a transaction, and stale once a job has moved since it began.
	open, stale, optimistic bool
	// locks is set once the transaction may hold a lock that another write would wait for.
	locks bool
	// undo holds the rows at BEGIN, and then at the savepoint if there is one.
	undo     []snapshot
	prepared []func() statement
}

// snapshot is the rows of each table at one moment.
type snapshot map[*table][]row

func (g *generator) snapshot() snapshot {
	s := snapshot{}
	for _, t := range g.tables {
		s[t] = slices.Clone(t.rows)
	}
	return s
}

func (s snapshot) restore() {
	for t, rows := range s {
		t.rows = slices.Clone(rows)
	}
}

// statement is what a client sends. The zero value stands for none.
type statement struct {
	sql string
	// apply does to the generator's rows what it is expected to do. It is nil for a read.
	apply func()
}

// client returns the client of that name. A new one first sets the variables of its session.
func (g *generator) client(name string) *client {
	if c := firstOf(g.clients, func(c *client) bool { return c.name == name }); c != nil {
		return c
	}
	c := &client{name: name, node: g.someNode()}
	g.clients = append(g.clients, c)
	if g.may(feature.NonStrict, 75) {
		g.exec(c, "SET sql_mode = "+oneOf(g.random, "''", "''", "''", "'ALLOW_INVALID_DATES'", "'NO_ZERO_DATE'"))
	}
	if g.may(feature.TimeZone, 80) {
		g.exec(c, "SET time_zone = "+oneOf(g.random, "'+08:00'", "'-05:00'", "'+05:30'", "'America/New_York'"))
	}
	if name == transactionClient && g.on.Has(feature.LazyUniqueness) {
		g.exec(c, "SET tidb_constraint_check_in_place_pessimistic = OFF")
	}
	if name == transactionClient && g.on.Has(feature.ReadCommitted) {
		g.exec(c, "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED")
	}
	return c
}

// transactionClient is the only one that opens transactions.
const transactionClient = "c2"

func (g *generator) idleClient() *client {
	// Sessions that differ show more than one does.
	if !g.on.Intersect(feature.Of(feature.NonStrict, feature.TimeZone, feature.SeveralNodes)).Empty() && g.chance(25) {
		return g.client("c3")
	}
	return g.client("c1")
}

func (g *generator) staleClient() *client {
	return firstOf(g.clients, func(c *client) bool { return c.stale })
}

func (g *generator) exec(c *client, sql string) {
	if g.clientsRest {
		return
	}
	g.add(script.Op{Verb: script.Exec, Client: c.name, Node: c.node, SQL: sqlparse.ClientStatement(sql)})
}

func (g *generator) run(c *client, s statement) {
	if g.exec(c, s.sql); s.apply != nil {
		s.apply()
		c.locks = c.open && !c.optimistic
	}
}

// statementKind is a way to read or write a table.
type statementKind struct {
	odds
	// adds is set if it locks no row that is there, unless their keys collide.
	adds  bool
	write func(*generator, *table) statement
}

func statementKinds() []statementKind {
	return []statementKind{
		{odds{feature.Insert, 20}, true, (*generator).insert},
		{odds{feature.InsertIgnore, 10}, true, (*generator).insertIgnore},
		{odds{feature.Replace, 12}, false, (*generator).replace},
		{odds{feature.Upsert, 14}, false, (*generator).upsert},
		{odds{feature.InsertSelect, 12}, true, (*generator).insertSelect},
		{odds{feature.Update, 24}, false, (*generator).update},
		{odds{feature.UpdateIgnore, 14}, false, (*generator).updateIgnore},
		{odds{feature.Delete, 11}, false, (*generator).delete},
		{odds{feature.MultiTableWrite, 16}, false, (*generator).joinedWrite},
		{odds{feature.Select, 12}, true, (*generator).read},
		{odds{feature.Analyze, 14}, false, (*generator).analyze},
	}
}

// act has c run one statement on t. With onlyAdds set, it leaves the rows that are there unlocked.
func (g *generator) act(c *client, t *table, onlyAdds bool) {
	if len(c.prepared) > 0 && !onlyAdds && g.chance(45) {
		g.run(c, oneOf(g.random, c.prepared...)())
		return
	}
	for range attempts {
		kind, ok := weighted(g.random, statementKinds(), func(k statementKind) int {
			// ANALYZE would commit the transaction.
			fits := (k.adds || !onlyAdds && (len(t.rows) > 0 || g.chance(20))) && (k.feature != feature.Analyze || !c.open)
			// A table that has run out of rows gets new ones, and a crowded one fewer.
			if k.feature == feature.Delete && len(t.rows) < 2 || k.adds && k.feature != feature.Select && len(t.rows) > g.rows+2 {
				k.weight /= 2
			}
			return weightIf(g.on.Has(k.feature) && fits, k.weight)
		})
		if !ok {
			return
		}
		if s := kind.write(g, t); s.sql != "" {
			g.run(c, s)
			return
		}
	}
}

// traffic writes one statement on t, in the open transaction or beside it.
func (g *generator) traffic(t *table) {
	c := firstOf(g.clients, func(c *client) bool { return c.open })
	switch {
	case t == nil:
	case c == nil && g.may(feature.Transaction, 8):
		g.begin(t, false)
		g.act(g.client(transactionClient), t, false)
		g.end(g.client(transactionClient))
	case c == nil:
		g.act(g.idleClient(), t, false)
	case g.chance(45):
		g.act(g.idleClient(), t, c.locks && g.chance(85))
	default:
		g.savepoint(c)
		g.act(c, t, false)
	}
}

// begin opens a transaction that has touched t. A scan waits for locks, so before one it mostly takes none,
// unless that would stop the scan halfway.
func (g *generator) begin(t *table, beforeScan bool) {
	c := g.client(transactionClient)
	if c.open {
		return
	}
	c.open, c.optimistic, c.undo = true, g.may(feature.Optimistic, 70), []snapshot{g.snapshot()}
	g.exec(c, "BEGIN"+when(c.optimistic, " OPTIMISTIC"))
	g.savepoint(c)
	g.act(c, t, beforeScan && !c.optimistic && !g.chance(8+weightIf(g.severalBatches(), 70)))
}

// savepoint now and then sets one, or goes back to it.
func (g *generator) savepoint(c *client) {
	switch {
	case !g.may(feature.Savepoint, 65):
	case len(c.undo) == 1:
		g.exec(c, "SAVEPOINT s")
		c.undo = append(c.undo, g.snapshot())
	default:
		g.exec(c, "ROLLBACK TO SAVEPOINT s")
		c.undo[1].restore()
	}
}

func (g *generator) end(c *client) {
	if !c.open {
		return
	}
	if len(c.undo) > 1 {
		g.savepoint(c)
	}
	if g.chance(90) {
		g.exec(c, "COMMIT")
	} else {
		g.exec(c, "ROLLBACK")
		c.undo[0].restore()
	}
	c.open, c.stale, c.locks = false, false, false
}
