package textgen

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

// trial is statements that a server with a feature accepts.
type trial struct {
	feature  feature.Feature
	accepted []string
	// refused, if there is one, must then fail. It tells a constraint from one that is parsed and ignored.
	refused string
}

// trials covers what some build of TiDB, or some way to run it, lacks.
func trials() []trial {
	const partial, plain = "INDEX i (a) WHERE a > 1", "CREATE TABLE t (a INT)"
	create := func(f feature.Feature, definition string) trial {
		return trial{feature: f, accepted: []string{"CREATE TABLE t " + definition}}
	}
	return []trial{
		create(feature.PartialIndex, "(a INT, "+partial+")"),
		create(feature.NonUniqueGlobalIndex, "(a INT, b INT, INDEX i (b) GLOBAL) PARTITION BY HASH (a) PARTITIONS 2"),
		create(feature.ExpressionDefault, "(a JSON DEFAULT (JSON_ARRAY(1)), b DATE DEFAULT (CURRENT_DATE), c DATE DEFAULT (STR_TO_DATE('2021-01-11', '%Y-%m-%d')))"),
		create(feature.OtherCollation, "(a TEXT COLLATE utf8mb4_0900_ai_ci, b TEXT COLLATE utf8mb4_0900_bin, c TEXT COLLATE gbk_bin)"),
		create(feature.AutoRandom, "(a BIGINT AUTO_RANDOM, b INT, PRIMARY KEY (a, b) CLUSTERED)"),
		create(feature.KeyPartitions, "(a INT, b DATE) PARTITION BY KEY (a, b) PARTITIONS 2"),
		create(feature.MultiColumnPartitions, "(a INT, b INT) PARTITION BY RANGE COLUMNS (a, b) (PARTITION p VALUES LESS THAN (1, 1))"),
		{feature: feature.JobVariables, accepted: []string{"SET SESSION " + smallBatches}},
		{feature: feature.AddPartialIndex, accepted: []string{plain, "ALTER TABLE t ADD " + partial}},
		{feature.Check, []string{enableChecks, "CREATE TABLE t (a INT, CHECK (a > 1))"}, "INSERT INTO t VALUES (1)"},
		{feature.ForeignKey, []string{"CREATE TABLE t (a INT PRIMARY KEY, b INT, FOREIGN KEY (b) REFERENCES t (a))"}, "INSERT INTO t VALUES (1, 2)"},
	}
}

// Lacks tries the features among able in which servers differ, and returns those that d turns out not to have.
// With an error, it also holds those that could not be tried.
func Lacks(ctx context.Context, d driver.Driver, able feature.Set) (feature.Set, error) {
	var lacks feature.Set
	var mu sync.Mutex
	var group errgroup.Group
	group.SetLimit(max(d.Info().Lanes, 1))
	for _, t := range trials() {
		if !able.Covers(feature.Of(t.feature, feature.RawSQL)) {
			continue
		}
		group.Go(func() error {
			passed, err := t.run(ctx, d)
			mu.Lock()
			defer mu.Unlock()
			if !passed {
				lacks = lacks.With(t.feature)
			}
			if err != nil {
				return fmt.Errorf("trying %s: %w", t.feature, err)
			}
			return nil
		})
	}
	err := group.Wait()
	return lacks, err
}

func (t trial) run(ctx context.Context, d driver.Driver) (passed bool, err error) {
	s := &script.Script{}
	for _, sql := range without(append(t.accepted, t.refused), "") {
		s.Ops = append(s.Ops, script.Op{Verb: script.Setup, SQL: sqlparse.Statement(sql)})
	}
	if !d.Info().Abilities.Covers(s.Needs()) {
		return false, nil
	}
	session, err := d.Open(ctx, s, false)
	if err != nil {
		return false, err
	}
	defer func() { err = errors.Join(err, session.Close()) }()
	for i, op := range s.Ops {
		result, err := session.Setup(ctx, op.SQL)
		if err != nil || (result.Err == nil) != (i < len(t.accepted)) {
			return false, err
		}
	}
	return true, nil
}
