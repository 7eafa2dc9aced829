package meta

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

func TestProgress(t *testing.T) {
	schema, err := DecodeSchema([]byte(tables))
	require.NoError(t, err)
	of := script.PhasesOf
	const fast = `"reorg_meta": {"is_fast_reorg": true}`
	for _, c := range []struct {
		name, job string
		before    script.Phase
		want      Progress
	}{
		{"a build waits to merge", `{"type": 7, "state": 1, "schema_state": 3, ` + fast + `}`, script.Backfill,
			Progress{Phase: script.BeforeMerge, Ahead: of(script.Merge, script.Public)}},
		{"a slow build has no merge", `{"type": 7, "state": 1, "schema_state": 2}`, script.DeleteOnly,
			Progress{Phase: script.WriteOnly, Ahead: of(script.Backfill, script.Public)}},
		{"a build is held at public", `{"type": 7, "state": 4, "schema_state": 5}`, script.Merge, Progress{Phase: script.Public}},
		{"a drop has no last phase", `{"type": 8, "state": 4}`, script.DeleteReorg, Progress{Phase: script.DeleteReorg, Closing: true}},
		{"a rename is public once", `{"type": 14, "state": 4, "schema_state": 5}`, script.Public, Progress{Phase: script.Public, Closing: true}},
		{"a rollback goes down", `{"type": 7, "state": 2, "schema_state": 1}`, script.Merge,
			Progress{Phase: script.DeleteOnly, Ahead: of(script.DeleteReorg)}},
		{"a rollback ends", `{"type": 7, "state": 3}`, script.DeleteReorg, Progress{Phase: script.DeleteReorg, Closing: true}},
		{"NOT NULL comes in two changes", `{"type": 12, "state": 1}`, script.Queued, Progress{Phase: script.WriteOnly, Ahead: of(script.Public)}},
		{"the second of three changes", `{"type": 61, "state": 1, "multi_schema_info": {"revertible": true, "sub_jobs": [
			{"type": 5, "state": 1, "schema_state": 3}, {"type": 5, "state": 1, "schema_state": 2}, {"type": 8, "schema_state": 5}]}}`, script.DeleteOnly,
			Progress{Phase: script.WriteOnly, Ahead: of(script.Backfill, script.Public, script.WriteOnly, script.DeleteOnly, script.DeleteReorg)}},
		{"NOT NULL after a drop that is ready", `{"type": 61, "state": 1, "multi_schema_info": {"revertible": true, "sub_jobs": [
			{"type": 8, "state": 1, "schema_state": 5}, {"type": 12, "state": 1, "revertible": true}]}}`, script.Queued,
			Progress{Phase: script.WriteOnly, Ahead: of(script.Public, script.WriteOnly, script.DeleteOnly, script.DeleteReorg)}},
		{"a partition that is truncated in one change", `{"type": 23, "state": 4}`, script.Queued, Progress{Phase: script.Public, Closing: true}},
		{"a merged index waits for the other changes", `{"type": 61, "state": 1, ` + fast + `, "multi_schema_info": {"revertible": true, "sub_jobs": [
			{"type": 7, "state": 1, "schema_state": 3}]}}`, script.Merge, Progress{Phase: script.Merge, Ahead: of(script.Public)}},
		{"a drop after the rest is published", `{"type": 61, "state": 1, "multi_schema_info": {"sub_jobs": [
			{"type": 5, "state": 4, "schema_state": 5}, {"type": 8, "state": 1, "schema_state": 1}]}}`, script.WriteOnly,
			Progress{Phase: script.DeleteOnly, Ahead: of(script.DeleteReorg, script.Public)}},
	} {
		job, err := DecodeJob([]byte(c.job))
		require.NoError(t, err)
		require.Equal(t, c.want, Protocol{}.Progress(job, schema.WithID(7), c.before), c.name)
	}
}

func TestPlanFollowsTheBuildAndTheSettings(t *testing.T) {
	plan := func(p Protocol, sql string, fastReorg, rewrites bool) script.Phases {
		return p.Plan(Predict(sqlparse.Statement(sql), fastReorg, rewrites))
	}
	require.True(t, plan(Protocol{}, "CREATE INDEX i ON t (a)", true, false).Has(script.Merge))
	require.False(t, plan(Protocol{}, "CREATE INDEX i ON t (a)", false, false).Has(script.Merge))
	require.True(t, plan(Protocol{}, "ALTER TABLE t MODIFY a INT", true, true).Has(script.Backfill))
	require.False(t, plan(Protocol{}, "ALTER TABLE t MODIFY a INT", true, false).Has(script.Backfill))
	learnt := Protocol{Courses: course.Table{course.TruncatePartition: {script.DeleteOnly}, course.ToChar: {script.Precheck, script.Public}}}
	require.True(t, plan(learnt, "ALTER TABLE t DROP PARTITION p0", true, true).Has(script.WriteOnly))
	require.False(t, plan(learnt, "ALTER TABLE t TRUNCATE PARTITION p0", true, true).Has(script.WriteOnly))
	require.True(t, plan(learnt, "ALTER TABLE t MODIFY a CHAR(4)", true, true).Has(script.Precheck))
	require.False(t, plan(Protocol{}, "ALTER TABLE t MODIFY a CHAR(4)", true, true).Has(script.Precheck))
	require.Zero(t, plan(Protocol{}, "CREATE TABLE t (a INT)", true, true))
}

// The rows are cut down from those of reference 2026-04.
func TestProgressOnABuildWithFurtherSteps(t *testing.T) {
	build := course.Course{script.DeleteOnly, script.WriteOnly, script.Backfill, script.BeforeMerge, script.Merge, script.Merged, script.Public}
	rebuild := slices.Concat(build, course.Course{script.OldDeleteOnly})
	protocol := Protocol{Courses: course.Table{
		course.AddIndex: build, course.ConvertIndexed: rebuild, course.ToVarcharIndexed: rebuild,
		course.Convert:        {script.DeleteOnly, script.WriteOnly, script.Backfill, script.Public, script.OldDeleteOnly},
		course.ToChar:         {script.Precheck, script.Public},
		course.SeveralInstant: {script.Ready, script.Public},
	}}
	of := script.PhasesOf
	const merges = `"reorg_meta": {"is_fast_reorg": true, "reorg_tp": 3}`
	modify := func(path, more string) string {
		return `{"type": 12, "state": 1, "raw_args": {"modify_column_type": ` + path + `}, ` + more + `}`
	}
	for _, c := range []struct {
		name, job string
		index     Index
		before    script.Phase
		want      Progress
	}{
		{"a build has merged", `{"type": 7, "state": 1, "schema_state": 3, ` + merges + `}`, Index{ID: 1, State: WriteReorg}, script.Merge,
			Progress{Phase: script.Merged, Ahead: of(script.Public)}},
		{"a rewrite merges its indexes", modify("4", `"schema_state": 3, `+merges), Index{ID: 2, State: WriteReorg, Backfill: merging}, script.BeforeMerge,
			Progress{Phase: script.Merge, Ahead: of(script.Merged, script.Public, script.OldDeleteOnly)}},
		{"a rewrite with no index", modify("4", `"schema_state": 3, "reorg_meta": {"is_fast_reorg": true}`), Index{}, script.WriteOnly,
			Progress{Phase: script.Backfill, Ahead: of(script.Public, script.OldDeleteOnly)}},
		{"the old index is still written", modify("3", `"schema_state": 5, `+merges), Index{State: WriteOnly}, script.Merged,
			Progress{Phase: script.Public, Ahead: of(script.OldDeleteOnly)}},
		{"the old index takes deletes", modify("3", `"schema_state": 5, `+merges), Index{State: DeleteOnly}, script.Public,
			Progress{Phase: script.OldDeleteOnly}},
		{"the old index has gone", `{"type": 12, "state": 4, "schema_state": 5}`, Index{}, script.OldDeleteOnly,
			Progress{Phase: script.OldDeleteOnly, Closing: true}},
		{"a check alone", modify("2", merges), Index{}, script.Queued, Progress{Phase: script.WriteOnly, Ahead: of(script.Public)}},
		{"a precheck leaves each path open", modify("5", `"reorg_meta": {"is_fast_reorg": true}`), Index{}, script.Queued,
			Progress{Phase: script.Precheck, Ahead: rebuild.Phases()}},
		{"a failed precheck has no name of its own", modify("4", `"reorg_meta": {"is_fast_reorg": true}`), Index{}, script.Precheck,
			Progress{Phase: script.Precheck, Ahead: rebuild.Phases()}},
		{"several changes are ready", `{"type": 61, "state": 1, "reorg_meta": {"analyze_state": 2}, "multi_schema_info": {"revertible": true, "sub_jobs": [
			{"type": 5, "state": 1, "schema_state": 3, "raw_args": []}, {"type": 8, "state": 1, "schema_state": 5}]}}`, Index{}, script.Backfill,
			Progress{Phase: script.Ready, Ahead: of(script.Public, script.WriteOnly, script.DeleteOnly, script.DeleteReorg)}},
	} {
		job, err := DecodeJob([]byte(c.job))
		require.NoError(t, err)
		job.Reorg = true
		require.Equal(t, c.want, protocol.Progress(job, &Table{Indexes: []Index{c.index}}, c.before), c.name)
	}
}

func TestWhatARawJobIsExpectedToDo(t *testing.T) {
	for text, want := range map[string]struct {
		phases string
		reorg  bool
	}{
		"ALTER TABLE t ADD CHECK (a > 0)":                                          {"[write-only backfill public]", false},
		"ALTER TABLE t ADD CHECK (a > 0) NOT ENFORCED":                             {"[public]", false},
		"ALTER TABLE t ALTER CHECK c ENFORCED":                                     {"[write-only backfill public]", false},
		"ALTER TABLE t DROP CHECK c":                                               {"[write-only]", false},
		"ALTER TABLE t ADD FOREIGN KEY (a) REFERENCES p (a)":                       {"[delete-only write-only backfill before-merge merge public]", true},
		"SET STATEMENT sql_mode = '' FOR ALTER TABLE t ADD PARTITION PARTITIONS 2": {"[delete-only write-only backfill public delete-reorg]", true},
		"ALTER TABLE t EXCHANGE PARTITION p WITH TABLE u WITHOUT VALIDATION":       {"[write-only public]", false},
		"ALTER TABLE t COMMENT = 'x'":                                              {"[public]", false},
		"DROP TABLE a, b":                                                          {"[write-only]", false},
		"INSERT INTO t SELECT * FROM u":                                            {"[public]", false},
		"FLASHBACK TABLE t":                                                        {"[delete-only write-only backfill before-merge merge public]", true},
	} {
		job := Predict(&ast.Raw{Text: text}, true, true)
		require.Equal(t, want.phases, fmt.Sprintf("%v", Protocol{}.Plan(job).List()), text)
		require.Equal(t, want.reorg, job.Reorg, text)
	}
}

func TestJobsThatOnlyReferToATableRunSideBySide(t *testing.T) {
	child := func(name string) *Job { return &Job{Involves: []Involved{{Table: name}, {Table: "p", Shared: 1}}} }
	require.False(t, child("a").Conflicts(child("b")))
	require.True(t, child("a").Conflicts(&Job{TableName: "p"}))
}
