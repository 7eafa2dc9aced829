package tidb

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/conn"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// Traits are what a build of TiDB was found to do.
type Traits struct {
	Lacks    feature.Set
	Protocol meta.Protocol
	// GeneralWorkers and ReorgWorkers are how many jobs of each kind can be held at once.
	GeneralWorkers, ReorgWorkers int
	// OnlyFastBuildsCount: a held job gives its worker back, and ReorgWorkers limits
	// only the index builds that use fast reorg.
	OnlyFastBuildsCount bool
	Backfills           driver.Backfills
	// KillCancels: KILL QUERY cancels the statement's job.
	KillCancels bool
	// AssertsBeforeDuplicates: the store checks a commit's assertions before its keys, as the built-in one does.
	// A duplicate that a lazy uniqueness check has left to the commit then fails an assertion.
	AssertsBeforeDuplicates bool
	// WakeClause is an ALTER clause whose job fails without taking a schema version, or "".
	// It wakes the scheduler, where a neighbour's schema change could hide a bug.
	WakeClause string
}

const (
	// Nodes that ddlfuzz starts on a PD have more workers for builds, so that more scenarios share a fault.
	fewBuilds, manyBuilds = 4, 8
	triedGenerals         = 10
	unlimited             = 1 << 10
	// killTick is a little over the time after which a statement that waits for its job first looks for a kill.
	killTick = 650 * time.Millisecond
)

func (c *Cluster) learn(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, statementLimit)
	defer cancel()
	c.workers = newWorkers(Traits{}) // a script with no jobs takes none
	s, err := c.open(ctx, new(script.Script))
	if err != nil {
		return err
	}
	err = errors.Join(c.learnWakeClause(ctx), c.learnFeatures(ctx, s), c.learnLazyDuplicates(ctx, s))
	if err == nil {
		err = c.learnJobs(ctx, s)
	}
	if err = errors.Join(err, s.Close()); err != nil {
		return err
	}
	return c.learnCourses(ctx)
}

// learnWakeClause tries clauses that only a worker refuses. A build may refuse one sooner, or undo it in a new schema version.
func (c *Cluster) learnWakeClause(ctx context.Context) error {
	for i, clause := range []string{"ALTER INDEX u INVISIBLE", "MODIFY a INT NOT NULL AFTER a", "DROP FOREIGN KEY absent"} {
		tag := fmt.Sprintf("/* %s wakeup %d */", c.name, i)
		err := c.harness().Do(ctx, tag+" ALTER TABLE "+c.name+".wakeup "+clause)
		if !conn.Refused(err) {
			continue
		}
		rows, err := c.harness().Rows(ctx, "SELECT job_meta FROM mysql.tidb_ddl_history ORDER BY job_id DESC LIMIT 16")
		if err != nil {
			return err
		}
		for _, row := range rows {
			past, err := meta.DecodeJob([]byte(row[0].Text))
			if err != nil {
				return err
			}
			if strings.Contains(past.Query, tag) && past.Last.SchemaVersion == 0 {
				c.traits.WakeClause = clause
				return nil
			}
		}
	}
	return nil
}

func (c *Cluster) learnFeatures(ctx context.Context, s *Session) error {
	for i, shape := range []struct {
		feature    feature.Feature
		definition string
	}{
		{feature.GlobalIndex, "(a INT, b INT, UNIQUE KEY k (b) GLOBAL) PARTITION BY HASH (a) PARTITIONS 2"},
		{feature.ExpressionIndex, "(a VARCHAR(8), KEY k ((LOWER(a))))"},
		{feature.MultiValuedIndex, "(a JSON, KEY k ((CAST(a AS SIGNED ARRAY))))"},
	} {
		err := c.nodes[0].users.Do(ctx, fmt.Sprintf("CREATE TABLE %s.shape%d %s", s.database, i, shape.definition))
		if conn.Refused(err) {
			c.traits.Lacks = c.traits.Lacks.With(shape.feature)
		} else if err != nil {
			return err
		}
	}
	// Each command refuses the job in a result row if it exists and the user may run it.
	for f, command := range map[feature.Feature]string{feature.Cancel: "CANCEL", feature.Pause: "PAUSE"} {
		err := c.harness().Do(ctx, "ADMIN "+command+" DDL JOBS 0")
		if conn.Refused(err) {
			c.traits.Lacks = c.traits.Lacks.With(f)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (c *Cluster) learnLazyDuplicates(ctx context.Context, s *Session) error {
	const assertionFailed = 8141
	user, err := c.nodes[0].users.Get(ctx, s.database)
	if err != nil {
		return err
	}
	defer user.Close()
	const insert = "INSERT INTO lazy VALUES (1)"
	err = user.Do(ctx, "CREATE TABLE lazy (a INT PRIMARY KEY)", insert, "SET tidb_constraint_check_in_place_pessimistic = OFF", "BEGIN", insert, "COMMIT")
	if c.traits.AssertsBeforeDuplicates = conn.Refused(err, assertionFailed); conn.Refused(err) {
		return nil
	}
	return err
}

// learnJobs holds many jobs behind one gate, and sees which start.
func (c *Cluster) learnJobs(ctx context.Context, s *Session) error {
	const victim, rewriter, firstBuild = 0, 1, 2
	clauses := []string{"ADD COLUMN b INT", "MODIFY a VARCHAR(12)"}
	triedBuilds := fewBuilds
	if c.config.Processes != nil {
		triedBuilds = manyBuilds
	}
	for range triedBuilds {
		clauses = append(clauses, "ADD INDEX k (a)")
	}
	// Holding every general worker would stop other people's DDL.
	for range triedGenerals - rewriter {
		if c.config.Disposable {
			clauses = append(clauses, "COMMENT = ''")
		}
	}
	gate, err := holdTables(ctx, s, len(clauses))
	if err != nil {
		return err
	}
	defer gate.Close()
	sent := make([]*submission, len(clauses))
	send := func(from, to int) (err error) {
		for i := from; i < to && err == nil; i++ {
			sent[i], err = s.dispatch(ctx, 0, s.tag(strconv.Itoa(i)), fmt.Sprintf("ALTER TABLE t%d %s", i, clauses[i]), false)
		}
		for i := from; i < to && err == nil; i++ {
			err = s.awaitQueued(ctx, sent[i])
		}
		return err
	}
	if err := send(victim, rewriter); err != nil {
		return err
	}
	if err := s.kill(ctx, sent[victim]); err != nil {
		return err
	}
	killed := time.Now()
	// The rewrite comes last, so that it starts only if the builds leave it a worker.
	if err := errors.Join(send(firstBuild, len(clauses)), send(rewriter, firstBuild)); err != nil {
		return err
	}
	held := func(from, to int) (n int) {
		for _, sub := range sent[from:to] {
			if q := s.row(sub.tag); q != nil && q.Waits != 0 {
				n++
			}
		}
		return n
	}
	// Nothing says that a job will not start. On a slow machine the sending was slow too, so wait in proportion.
	quietFor := 150*time.Millisecond + time.Since(killed)/2
	for quiet := newStopwatch(); held(0, len(sent)) == 0 || !quiet.past(quietFor) || time.Since(killed) < killTick; quiet.polls++ {
		before := held(0, len(sent))
		if err := s.poll(ctx); err != nil {
			return fmt.Errorf("no job could be held; are the DDL workers busy with other jobs? %w", err)
		}
		if held(0, len(sent)) != before {
			quiet = newStopwatch()
		}
	}
	t := &c.traits
	builds := held(firstBuild, firstBuild+triedBuilds)
	t.ReorgWorkers, t.GeneralWorkers = max(builds, 1), triedGenerals
	if t.OnlyFastBuildsCount = builds == 1 && held(rewriter, firstBuild) == 1; t.OnlyFastBuildsCount {
		t.GeneralWorkers = unlimited
	} else if c.config.Disposable {
		t.GeneralWorkers = held(victim, rewriter) + held(firstBuild+triedBuilds, len(sent))
	}
	q := s.row(sent[victim].tag)
	t.KillCancels = q == nil || q.State == meta.Cancelling
	return nil
}

// holdTables makes the tables t0, t1, …, and returns a transaction that has locked them all.
func holdTables(ctx context.Context, s *Session, n int) (*conn.Conn, error) {
	var group errgroup.Group
	reads := []string{"BEGIN"}
	for i := range n {
		table := fmt.Sprintf("%s.t%d", s.database, i)
		reads = append(reads, "SELECT 1 FROM "+table+" LIMIT 0")
		group.Go(func() error { return s.cluster.nodes[0].users.Do(ctx, "CREATE TABLE "+table+" (a INT)") })
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return s.cluster.harness().Begin(ctx, "", reads...)
}
