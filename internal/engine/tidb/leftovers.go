package tidb

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/leftover"
)

// recoverLeftovers undoes what an ended process, or this one before an outage, left on this very server.
// What will not go stays on record, and does not keep the cluster from being used.
func (c *Cluster) recoverLeftovers(ctx context.Context) {
	for _, record := range c.config.Leftovers.On(c.config.Server) {
		if err := c.undo(ctx, record); err != nil {
			c.config.Notify(fmt.Sprintf("could not undo all that was left on %s, so the next start tries again: %s", record.Address, err))
		}
	}
}

func (c *Cluster) undo(ctx context.Context, record leftover.Record) error {
	ctx, cancel := context.WithTimeout(ctx, statementLimit)
	defer cancel()
	earlier := &globals{nodes: c.nodes, perNode: c.globals.perNode, store: c.config.Leftovers, record: record}
	earlier.record.Globals = slices.Clone(record.Globals)
	restored, changedByOthers, restoreErr := earlier.restore(ctx)
	for _, g := range restored {
		c.config.Notify(fmt.Sprintf("restored %s to %q, which was left changed on %s", g.Name, g.Was, record.Address))
	}
	for _, g := range changedByOthers {
		c.config.Notify(fmt.Sprintf("did not restore %s to %q: somebody else has changed it since ddlfuzz did", g.Name, g.Was))
	}
	dropped, dropErr := c.dropAll(ctx, record)
	if len(dropped) > 0 {
		c.config.Notify(fmt.Sprintf("dropped the databases that were left on %s: %s", record.Address, strings.Join(dropped, ", ")))
	}
	if err := cmp.Or(restoreErr, dropErr); err != nil {
		return err
	}
	return c.config.Leftovers.Remove(record.Name)
}

// dropAll drops the record's databases. It first cancels their jobs, since a paused one would never end.
func (c *Cluster) dropAll(ctx context.Context, record leftover.Record) (dropped []string, err error) {
	jobs, err := c.harness().Rows(ctx, "SELECT job_id, job_meta FROM mysql.tidb_ddl_job")
	if err != nil {
		return nil, err
	}
	for _, job := range jobs {
		if strings.Contains(job[1].Text, "/* "+record.Name+"_") {
			_ = c.harness().Do(ctx, "ADMIN CANCEL DDL JOBS "+job[0].Text) // a job that cannot be cancelled runs to its end
		}
	}
	databases, err := c.harness().Rows(ctx, "SHOW DATABASES")
	for _, row := range databases {
		if name := row[0].Text; record.Owns(name) {
			if failure := c.harness().Do(ctx, "DROP DATABASE IF EXISTS "+name); failure != nil {
				err = cmp.Or(err, failure)
			} else {
				dropped = append(dropped, name)
			}
		}
	}
	return dropped, err
}

// cleanUp restores the variables and drops the databases. Its error names each that is left, once.
func (c *Cluster) cleanUp(ctx context.Context) error {
	_, _, cause := c.globals.restore(ctx)
	for _, database := range slices.Sorted(maps.Keys(c.made)) {
		cause = cmp.Or(cause, c.drop(ctx, database))
	}
	if c.config.Processes != nil {
		_, _, err := c.baseline.restore(ctx)
		if cause = cmp.Or(cause, err); err == nil {
			cause = cmp.Or(cause, c.config.Leftovers.Remove(c.baseline.record.Name))
		}
	}
	var left []string
	for _, g := range slices.Concat(c.globals.record.Globals, c.baseline.record.Globals) {
		left = append(left, fmt.Sprintf("the variable %s, which was %q", g.Name, g.Was))
	}
	if len(c.made) > 0 {
		left = append(left, "the databases "+strings.Join(slices.Sorted(maps.Keys(c.made)), ", "))
	}
	if len(left) == 0 {
		return c.config.Leftovers.Remove(c.name)
	}
	remedy := "Undo that by hand"
	if c.config.Leftovers.Lasts() {
		remedy = "The next run on this folder undoes that"
	}
	return fmt.Errorf("%w. Left on the server: %s. %s", c.monitor.Explain(cause), strings.Join(left, "; "), remedy)
}
