package tidb

import (
	"cmp"
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

// sample is a job that shows the course of its kind.
type sample struct {
	kind               course.Kind
	definition, change string
}

func samples() []sample {
	const partitioned = "(a INT) PARTITION BY LIST (a) (PARTITION p0 VALUES IN (0), PARTITION p1 VALUES IN (1))"
	return []sample{
		{course.AddIndex, "(a INT)", "ADD INDEX k (a)"},
		{course.ConvertIndexed, "(a INT, KEY k (a))", "MODIFY a VARCHAR(12)"},
		{course.ToCharIndexed, "(a VARCHAR(8), KEY k (a))", "MODIFY a CHAR(8)"},
		{course.ToVarcharIndexed, "(a CHAR(8), KEY k (a))", "MODIFY a VARCHAR(8)"},
		{course.SeveralInstant, "(a INT, KEY k (a), KEY l (a))", "RENAME INDEX k TO m, ALTER INDEX l INVISIBLE"},
		{course.DropPartition, partitioned, "DROP PARTITION p0"},
		{course.TruncatePartition, partitioned, "TRUNCATE PARTITION p0"},
		{course.Convert, "(a INT)", "MODIFY a VARCHAR(12)"},
		{course.ToChar, "(a VARCHAR(8))", "MODIFY a CHAR(8)"},
		{course.ToVarchar, "(a CHAR(8))", "MODIFY a VARCHAR(8)"},
		{course.NarrowIndexed, "(a INT, KEY k (a))", "MODIFY a SMALLINT"},
		{course.Narrow, "(a INT)", "MODIFY a SMALLINT"},
	}
}

// learnCourses walks a sample of each kind of job in which builds differ.
func (c *Cluster) learnCourses(ctx context.Context) error {
	c.workers = newWorkers(c.traits)
	learnt := course.Table{}
	var mu sync.Mutex
	var group errgroup.Group
	for _, sample := range samples() {
		group.Go(func() error {
			seen, whole, err := c.walk(ctx, sample)
			if err != nil {
				return fmt.Errorf("following ALTER TABLE … %s: %w", sample.change, err)
			}
			mu.Lock()
			defer mu.Unlock()
			if whole {
				learnt[sample.kind] = seen
			}
			return nil
		})
	}
	err := group.Wait()
	c.traits.Protocol = meta.Protocol{Courses: learnt}
	return err
}

// longestCourse is far more steps than one change takes.
const longestCourse = 50

// walk returns the phases at which a sample is held. whole is false if the server did not carry it out.
func (c *Cluster) walk(ctx context.Context, sample sample) (seen course.Course, whole bool, err error) {
	create := script.Op{Verb: script.Setup, SQL: sqlparse.Statement("CREATE TABLE t " + sample.definition)}
	submit := script.Op{Verb: script.Submit, Job: "j", SQL: sqlparse.Statement("ALTER TABLE t " + sample.change)}
	steps := &script.Script{Ops: []script.Op{create, submit, {Verb: script.Step, Job: submit.Job}}}
	// Unlike Open, this holds the job with gates even where the cluster has a holder of its own.
	s, err := c.open(ctx, steps)
	if err != nil {
		return nil, false, err
	}
	defer func() { err = cmp.Or(err, s.Close()) }()
	if result, err := s.Setup(ctx, create.SQL); err != nil || result.Err != nil {
		return nil, false, err
	}
	if err := s.Submit(ctx, submit); err != nil {
		return nil, false, err
	}
	for j := s.job(submit.Job); len(seen) < longestCourse; seen = append(seen, j.progress.Phase) {
		if reply, err := s.Step(ctx, j.Name); err != nil || reply.Outcome != trace.Ran {
			return nil, false, err
		}
		if err := s.settleJobs(ctx); err != nil {
			return nil, false, err
		}
		if j.Ended() {
			return seen, j.err == nil, nil
		}
	}
	return nil, false, nil
}
