package oracle_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// Each guarantee has a history that breaks it alone, so its test fails if its oracle is switched off.

const (
	plain   = "CREATE TABLE t (id INT PRIMARY KEY, k INT)"
	indexed = "CREATE TABLE t (id INT PRIMARY KEY, k INT, KEY i (k))"
	unique  = "CREATE TABLE t (id INT PRIMARY KEY, k INT, UNIQUE KEY i (k))"
	twoRows = "INSERT INTO t VALUES (1, 10), (2, 20)"
)

func TestIndexMismatch(t *testing.T) {
	all := rows("1,10", "2,20")
	probed := func(kind trace.ProbeKind, viaIndex trace.Result) *story {
		return given(t, indexed, twoRows).scans(all, trace.Probe{Index: "i", Kind: kind, ViaIndex: viaIndex, ViaTable: all})
	}
	probed(trace.FullRead, rows("2,20", "1,10")).passes()
	probed(trace.FullRead, rows("1,10", "2,20", "2,20")).gives("index-mismatch: existing index has extra rows")
	probed(trace.FullRead, rows("1,10", "2,21")).gives("index-mismatch: existing index has other values")
	probed(trace.Lookup, rows("1,10")).gives("index-mismatch: lookup in existing index lacks rows")
	probed(trace.Lookup, refused(8133)).gives("index-mismatch: lookup in existing index gives error 8133")
	require.Equal(t, []string{"(2, 20)"}, probed(trace.FullRead, rows("1,10")).judge()[0].Want.Only)

	audited := probed(trace.FullRead, all)
	audited.last().Views[0].Tables[0].Audit = &trace.Error{Code: 8223}
	audited.gives("index-mismatch: the server's own check gives error 8223")
}

func TestAnyQueryThroughAnyIndex(t *testing.T) {
	all := rows("1,10", "2,20")
	short := func(index string, kind trace.ProbeKind) trace.Probe {
		return trace.Probe{Index: index, Kind: kind, ViaIndex: rows("1,10"), ViaTable: all}
	}
	probed := func(probes ...trace.Probe) *story { return given(t, indexed, twoRows).scans(all, probes...) }
	probed(trace.Probe{Kind: trace.ClientRead, ViaIndex: rows("2,20", "1,10"), ViaTable: all}).passes()
	probed(short("i", trace.RangeRead)).gives("index-mismatch: range of existing index lacks rows")
	probed(short("", trace.PlannedRead)).gives("index-mismatch: unhinted read lacks rows")
	probed(short("", trace.ClientRead)).gives("index-mismatch: a client's query lacks rows")
	probed(short("i", trace.ClientRead), short("", trace.ClientRead)).gives("index-mismatch: a client's query through existing index lacks rows")

	// One lost entry is one finding, under the plainest read that shows it.
	probed(short("", trace.ClientRead), short("i", trace.RangeRead), short("i", trace.FullRead)).gives("index-mismatch: existing index lacks rows")
	probed(short("", trace.ClientRead), short("i", trace.RangeRead)).gives("index-mismatch: range of existing index lacks rows")
}

func TestIndexVanished(t *testing.T) {
	duplicateJob := func() *story {
		return given(t, indexed).submit("j", "CREATE INDEX i ON t (k)").do(script.Cancel, "j")
	}
	duplicateJob().fails("j", trace.Cancelled).passes()
	duplicateJob().shows(plain).fails("j", trace.Cancelled).gives("index-vanished: index is gone after add-index")

	dropping := func() *story {
		return given(t, indexed).submit("j", "DROP INDEX i ON t").do(script.Cancel, "j").shows(plain).reaches("j", script.WriteOnly)
	}
	dropping().reaches("j", script.Done).passes()
	dropping().fails("j", trace.Cancelled).gives("index-vanished: index is gone after drop-index")

	renumbered := given(t, indexed).shows(indexed)
	renumbered.catalog.Tables[0].Indexes[1].ID++
	renumbered.scans(rows()).gives("index-vanished: index has a new id")
}

func TestDuplicateKey(t *testing.T) {
	// Raw SQL takes the rows from the model, so that only this oracle can object.
	load := func(create string) *story { return given(t, create, "INSERT INTO t SELECT * FROM elsewhere") }
	load(unique).scans(rows("1,10", "2,10")).gives("duplicate-key: two rows share a key of existing index")
	load(unique).scans(rows("1,NULL", "2,NULL")).passes()
	load("CREATE TABLE t (s VARCHAR(9), UNIQUE KEY i (s))").scans(rows("ab", "AB")).passes()
	load("CREATE TABLE t (s VARCHAR(9) COLLATE utf8mb4_general_ci, UNIQUE KEY i (s(2)))").scans(rows("abc", "ABd")).
		gives("duplicate-key: two rows share a key of existing index")
}

func TestWrongRows(t *testing.T) {
	given(t, plain, twoRows).scans(rows("1,10")).gives("wrong-rows: table lacks rows")
	given(t, plain, twoRows).exec("c", "SELECT k FROM t WHERE id = 1", rows("10", "20")).gives("wrong-rows: read has extra rows")
	given(t, plain, twoRows).exec("c", "SELECT COUNT(*) FROM t", rows("1")).gives("wrong-rows: read lacks rows")
	given(t, plain, twoRows).exec("c", "DELETE FROM t", affected(1)).gives("wrong-rows: write affects too few rows")
}

func TestUnexpectedError(t *testing.T) {
	given(t, unique, twoRows).exec("c", "INSERT INTO t VALUES (3, 30)", refused(trace.DuplicateKey)).
		gives("unexpected-error: write gives error 1062")
	given(t, plain, twoRows).submit("j", "CREATE UNIQUE INDEX i ON t (k)").fails("j", trace.DuplicateKey).
		gives("unexpected-error: add-index gives error 1062")
	given(t, plain).submit("j", "CREATE INDEX i ON t (k)").fails("j", trace.Cancelled).
		gives("unexpected-error: add-index gives error 8214")
	given(t, plain).exec("c", "SELECT 1 + (SELECT 2)", trace.Result{Err: &trace.Error{Code: trace.Internal, Message: "runtime error: index out of range [3] with length 3"}}).
		gives("unexpected-error: read gives error 1105 (index out of range)")
}

func TestMissingError(t *testing.T) {
	given(t, unique, twoRows).exec("c", "INSERT INTO t VALUES (3, 10)", affected(1)).
		gives("missing-error: write succeeds despite duplicate key")
	given(t, plain, "INSERT INTO t VALUES (1, 10), (2, 10)").submit("j", "CREATE UNIQUE INDEX i ON t (k)").shows(unique).reaches("j", script.Done).
		gives("missing-error: add-index succeeds despite duplicate key")
	given(t, indexed).submit("j", "CREATE INDEX i ON t (k)").reaches("j", script.Done).
		gives("missing-error: add-index succeeds despite bad name")
}

func TestWrongSchema(t *testing.T) {
	given(t, plain).submit("j", "CREATE TABLE u (a INT)").reaches("j", script.Done).
		gives("wrong-schema: table missing after create-table")
	given(t, plain).submit("j", "CREATE INDEX i ON t (k)").do(script.Cancel, "j").shows(indexed).fails("j", trace.Cancelled).
		gives("wrong-schema: extra index after failed add-index")

	remains := func(rules trace.Rules) *story {
		s := given(t, plain).submit("j", "CREATE INDEX i ON t (k)").do(script.Cancel, "j")
		s.record.Engine.Rules, s.catalog.Tables[0].Unfinished = rules, []string{"index i"}
		return s.fails("j", trace.Cancelled)
	}
	remains(trace.Rules{}).gives("wrong-schema: unfinished index left after failed add-index")
	remains(trace.Rules{FailedBuildsRemain: true}).passes()

	// The second job, which went by the table's id, is explained if it ran first.
	renamed := given(t, plain).submit("j1", "RENAME TABLE t TO u").submit("j2", "CREATE INDEX i ON t (k)")
	renamed.catalog.Tables = nil
	renamed.shows("CREATE TABLE u (id INT PRIMARY KEY, k INT)").reaches("j1", script.Done).
		shows("CREATE TABLE u (id INT PRIMARY KEY, k INT, KEY i (k))").reaches("j2", script.Done).passes()
}

func TestJobStuck(t *testing.T) {
	s := given(t, plain).submit("j", "CREATE INDEX i ON t (k)").reaches("j", script.Merge).do(script.Step, "j")
	s.last().Outcome = trace.Blocked
	s.passes()
	s.last().Outcome = trace.Stuck
	s.gives("job-stuck: add-index does not end")
}

func TestCrash(t *testing.T) {
	s := given(t, plain)
	s.record.Crash = &trace.Crash{Died: true, Log: "fatal error"}
	s.gives("crash: server died")
	s.record.Crash = &trace.Crash{Site: "ddl.onCreateIndex"}
	s.gives("crash: panic in ddl.onCreateIndex")
}

func TestExpectLines(t *testing.T) {
	duplicate := script.Expectation{Kind: script.ExpectError, Code: 1062}
	insert := func(result trace.Result, values string) *story {
		return given(t, plain, twoRows).exec("c", "INSERT INTO t VALUES "+values, result)
	}
	insert(refused(1062), "(1, 1)").expect(duplicate).passes()
	insert(refused(1062), "(1, 1)").expect(script.Expectation{}).gives("unexpected-error: expected otherwise, got error 1062")
	insert(affected(1), "(3, 3)").expect(duplicate).gives("missing-error: expected error 1062")
	insert(affected(1), "(3, 3)").expect(script.Expectation{Kind: script.ExpectBlocked}).gives("missing-error: expected to block")
	given(t, plain, twoRows).exec("c", "SELECT id FROM t", rows("1", "2")).expect(script.Expectation{Kind: script.ExpectRows}).
		gives("wrong-rows: expected other rows")
	given(t, indexed).submit("j", "CREATE INDEX i ON t (k)").expect(script.Expectation{Kind: script.ExpectError, Code: 1061}).
		fails("j", trace.DuplicateIndex).passes()
}
