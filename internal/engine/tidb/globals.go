package tidb

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/leftover"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/conn"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// variables holds the values of global variables, by name.
type variables map[string]string

// readVariables returns the named global variables as one node has them, or all if none is named.
func readVariables(ctx context.Context, pool *conn.Pool, names ...string) (variables, error) {
	statements := []string{"SHOW GLOBAL VARIABLES"}
	if len(names) > 0 {
		statements = nil
	}
	for _, name := range names {
		statements = append(statements, "SHOW GLOBAL VARIABLES LIKE "+ast.Quote(name))
	}
	values := variables{}
	for _, statement := range statements {
		rows, err := pool.Rows(ctx, statement)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			values[row[0].Text] = row[1].Text
		}
	}
	delete(values, "tidb_config") // it mirrors others, and cannot be set
	return values, nil
}

// globals changes global variables so that every node has the new value, and so
// that the old one can be put back, even by another process.
type globals struct {
	nodes []*node
	// perNode holds the variables of which each node has its own value. With one node it is empty.
	perNode map[string]bool
	// store keeps the record.
	store *leftover.Store

	mu     sync.Mutex
	record leftover.Record
}

func (g *globals) learnScopes(ctx context.Context) error {
	if len(g.nodes) == 1 {
		return nil
	}
	rows, err := g.nodes[0].harness.Rows(ctx, "SELECT variable_name FROM information_schema.variables_info WHERE variable_scope NOT LIKE '%GLOBAL%'")
	g.perNode = make(map[string]bool, len(rows))
	for _, row := range rows {
		g.perNode[row[0].Text] = true
	}
	return err
}

func (g *globals) save() error { return g.store.Save(g.record) }

// entry returns the record's entry for a variable of n, which it adds if need be. The caller holds mu.
func (g *globals) entry(n *node, name, was string) *leftover.Global {
	fresh := leftover.Global{Name: name, Was: was}
	if g.perNode[name] {
		fresh.Node = n.Address
	}
	i := slices.IndexFunc(g.record.Globals, func(e leftover.Global) bool { return e.Name == name && e.Node == fresh.Node })
	if i < 0 {
		i, g.record.Globals = len(g.record.Globals), append(g.record.Globals, fresh)
	}
	return &g.record.Globals[i]
}

// recordIntent records that the named variables are about to change from their values in before.
func (g *globals) recordIntent(n *node, before variables, names []string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, name := range names {
		g.entry(n, name, before[name]).Set = nil
	}
	return g.save()
}

// set runs SET GLOBAL with assignments to the named variables.
func (g *globals) set(ctx context.Context, names []string, assignments string) error {
	n := g.nodes[0]
	set := func() error { return n.harness.Do(ctx, "SET GLOBAL "+assignments) }
	return g.change(ctx, n, names, false, set)
}

// change runs set, which may change the named variables on n, and returns when every node has the new values.
// With all, it also finds the changes to other variables.
func (g *globals) change(ctx context.Context, n *node, names []string, all bool, set func() error) error {
	read := names
	if all {
		read = nil
	}
	before, err := readVariables(ctx, n.harness, read...)
	if err != nil {
		return err
	}
	if err := g.recordIntent(n, before, names); err != nil {
		return err
	}
	setErr := set()
	if setErr != nil && !conn.Refused(setErr) {
		return setErr
	}
	now, err := readVariables(ctx, n.harness, read...)
	if err != nil {
		return err
	}
	maps.DeleteFunc(now, func(name, value string) bool { return value == before[name] && !slices.Contains(names, name) })
	return cmp.Or(g.confirm(n, before, now), g.awaitPropagation(ctx, n, now), setErr)
}

func (g *globals) confirm(n *node, before, now variables) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for name, value := range now {
		g.entry(n, name, before[name]).Set = &value
	}
	g.record.Globals = slices.DeleteFunc(g.record.Globals, func(e leftover.Global) bool { return e.Set != nil && *e.Set == e.Was })
	return g.save()
}

// awaitPropagation waits until the other nodes have the values that were set on one. A node answers from a cache,
// which it rebuilds when etcd tells it to, or else every 30 seconds.
func (g *globals) awaitPropagation(ctx context.Context, from *node, values variables) error {
	ctx, cancel := context.WithTimeout(ctx, statementLimit)
	defer cancel()
	for _, n := range g.nodes {
		// Nodes in this process share the variables that steer a job, and have no etcd to tell them of the rest.
		if n == from || n.Address == "" || !n.up() {
			continue
		}
		for name, value := range values {
			for !g.perNode[name] {
				now, err := readVariables(ctx, n.harness, name)
				if seen, known := now[name]; err == nil && (seen == value || !known) {
					break
				}
				if err := cmp.Or(err, pause(ctx, pollInterval)); err != nil {
					return fmt.Errorf("waiting for the new value of %s to reach the node at %s: %w", name, n.Address, err)
				}
			}
		}
	}
	return nil
}

// restore puts back each recorded variable that still has the value that ddlfuzz gave it.
// It returns those, and the ones that somebody else has changed since.
func (g *globals) restore(ctx context.Context) (restored, changedByOthers []leftover.Global, err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.record.Globals) == 0 {
		return nil, nil, nil
	}
	// One variable may have to wait for another, so it goes round twice.
	for range 2 {
		err = nil
		g.record.Globals = slices.DeleteFunc(g.record.Globals, func(e leftover.Global) bool {
			found, failure := g.putBack(ctx, e)
			switch {
			case failure != nil:
				err = cmp.Or(err, failure)
			case found == e.Was:
			case e.Set == nil || found == *e.Set:
				restored = append(restored, e)
			default:
				changedByOthers = append(changedByOthers, e)
			}
			return failure == nil
		})
	}
	return restored, changedByOthers, cmp.Or(err, g.save())
}

// putBack restores one variable unless somebody else has changed it, and returns the value that it found.
func (g *globals) putBack(ctx context.Context, e leftover.Global) (string, error) {
	at := slices.IndexFunc(g.nodes, func(n *node) bool { return e.Node == "" || n.Address == e.Node })
	if at < 0 {
		return "", fmt.Errorf("%s was set on the node at %s, which the target does not name", e.Name, e.Node)
	}
	n := g.nodes[at]
	now, err := readVariables(ctx, n.harness, e.Name)
	found, known := now[e.Name]
	if err != nil || !known {
		return e.Was, err
	}
	if found == e.Was || e.Set != nil && found != *e.Set {
		return found, nil
	}
	value := e.Was
	if _, err := strconv.ParseFloat(value, 64); err != nil {
		value = ast.Quote(value)
	}
	if err := n.harness.Do(ctx, "SET GLOBAL "+e.Name+" = "+value); err != nil {
		return found, err
	}
	return found, g.awaitPropagation(ctx, n, variables{e.Name: e.Was})
}
