package tidb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/conn"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// A cluster whose nodes ddlfuzz has started keeps its global variables in somebody's storage.
// Those that are set here hold for all scenarios, and are put back at the end.

const (
	errorLimit = "tidb_ddl_error_count_limit"
	// buildLimit is how long an index of one row may take to be built, if its way of backfilling is to count as working.
	buildLimit = 20 * time.Second
)

// setBaseline lowers the limit on a job's errors, and switches on the best way to backfill that works.
func (c *Cluster) setBaseline(ctx context.Context) (driver.Backfills, error) {
	if err := c.baseline.set(ctx, []string{errorLimit}, errorLimit+" = 4"); err != nil {
		return 0, err
	}
	if c.config.Traits != nil {
		return c.config.Traits.Backfills, c.useBackfills(ctx, c.config.Traits.Backfills)
	}
	best := driver.WithoutFastReorg
	for _, way := range []driver.Backfills{driver.WithFastReorg, driver.WithDistributedTasks} {
		err := c.useBackfills(ctx, way)
		if err == nil {
			err = c.buildSample(ctx)
		}
		if failure := new(conn.Refusal); errors.As(err, &failure) {
			what := map[driver.Backfills]string{driver.WithFastReorg: "fast reorg", driver.WithDistributedTasks: "distributed tasks"}[way]
			c.config.Notify(fmt.Sprintf("this cluster cannot build an index with %s, so that stays off: %s", what, failure.Cause))
			break
		} else if err != nil {
			return 0, err
		}
		best = way
	}
	return best, c.useBackfills(ctx, best)
}

// useBackfills sets the two variables in an order that TiDB takes: distributed tasks need fast reorg.
func (c *Cluster) useBackfills(ctx context.Context, way driver.Backfills) error {
	fastReorg := ast.FastReorg.String()
	settings := map[driver.Backfills][]string{
		driver.WithoutFastReorg:     {distTask + " = OFF", fastReorg + " = OFF"},
		driver.WithFastReorg:        {distTask + " = OFF", fastReorg + " = ON"},
		driver.WithDistributedTasks: {fastReorg + " = ON", distTask + " = ON"},
	}[way]
	for _, setting := range settings {
		name, _, _ := strings.Cut(setting, " ")
		if err := c.baseline.set(ctx, []string{name}, setting); err != nil {
			return err
		}
	}
	return nil
}

// buildSample builds an index. A build that fails, meets an error or takes too long is cancelled, and gives a *conn.Refusal.
func (c *Cluster) buildSample(ctx context.Context) error {
	table := c.name + ".sample" + strconv.FormatInt(c.sessions.Add(1), 10)
	user, err := c.nodes[0].users.Get(ctx, "")
	if err != nil {
		return err
	}
	defer user.Close()
	if err := user.Do(ctx, "CREATE TABLE "+table+" (a INT)", "INSERT INTO "+table+" VALUES (1)"); err != nil {
		return fmt.Errorf("making a table: %s", err) //nolint:errorlint // this refusal is not the build's
	}
	statement := "ALTER TABLE " + table + " ADD INDEX k (a)"
	ctx, cancel := context.WithTimeout(ctx, buildLimit+statementLimit)
	defer cancel()
	build := newCall(func() (trace.Result, error) { return user.Exec(ctx, statement) })
	defer func() {
		cancel()
		<-build.done
	}()
	var failure *trace.Error
	for began := time.Now(); !build.within(ctx, maxPollInterval); {
		jobs, err := c.queue.fetch(ctx, 0)
		if err != nil {
			return fmt.Errorf("waiting for a sample index to be built: %s", err) //nolint:errorlint // likewise
		}
		for _, q := range jobs {
			if failure != nil || !strings.Contains(q.Query, statement) || q.Failure == nil && time.Since(began) < buildLimit {
				continue
			}
			if failure = q.Outcome(); q.Failure == nil {
				failure = &trace.Error{Code: trace.Internal, Message: "it has not ended after " + buildLimit.String()}
			}
			_ = c.harness().Do(ctx, fmt.Sprint("ADMIN CANCEL DDL JOBS ", q.ID)) // it may have just ended
		}
	}
	if failure = cmp.Or(failure, build.result.Err); failure != nil {
		return &conn.Refusal{Statement: statement, Cause: failure}
	}
	return build.err
}
