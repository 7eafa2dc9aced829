package postgres

import (
	"fmt"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/target/postgres/internal/dialect"
)

// gate is a kind of open transaction that a job has to wait for. None takes a
// transaction id, and only snapshotGate keeps a snapshot: either would stop pruning.
type gate uint8

const (
	lockGate gate = iota
	snapshotGate
	buildHook
	validationHook
)

func (g gate) isHook() bool { return g >= buildHook }

// begin returns the SQL that closes the gate on the backend builder.
func (g gate) begin(table, builder string) string {
	switch g {
	case lockGate:
		return "BEGIN; LOCK " + dialect.Ident(table) + " IN ROW EXCLUSIVE MODE NOWAIT"
	case snapshotGate:
		return beginSnapshot
	default: // a hook
		return fmt.Sprintf("BEGIN; SELECT pg_advisory_xact_lock(%s, %d)", builder, g-buildHook)
	}
}

// beginSnapshot starts a transaction and takes its snapshot at once, as MySQL's model has it.
const beginSnapshot = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT"

// installHooks makes a build wait on an advisory lock at two places where it
// calls a B-tree support function and holds no page. It asks "equalimage" of
// its key between the sort and the first write, and each replacement answers as
// the original does. It asks for bigint's sort support just after it takes
// validation's snapshot, and with none falls back on the stock comparison.
//
// What a backend prunes depends on its latest snapshot, and any miss in its catalog
// caches takes one. Each hook takes one after its wait, so that a backend which has
// served earlier scenarios acts as a new one does.
//
// A comparison function that waits would need two rows to compare, and in
// validation would hold a leaf page's lock, where writers hang unseen. An index
// expression or predicate that waits changes how the server treats the build.
const installHooks = `
CREATE FUNCTION ddlfuzz.equal_image(oid) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
	PERFORM pg_advisory_xact_lock_shared(pg_backend_pid(), 0);
	PERFORM pg_current_snapshot();
	RETURN $1 <> 'numeric'::regtype;
END $$;
CREATE FUNCTION ddlfuzz.no_sort_support(bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	PERFORM pg_advisory_xact_lock_shared(pg_backend_pid(), 1);
	PERFORM pg_current_snapshot();
END $$;
ALTER OPERATOR FAMILY numeric_ops USING btree ADD FUNCTION 4 (numeric, numeric) ddlfuzz.equal_image(oid);
UPDATE pg_amproc SET amproc = 'ddlfuzz.equal_image'::regproc
	WHERE amproc IN ('btequalimage'::regproc, 'btvarstrequalimage'::regproc)
	AND amproclefttype = ANY ('{smallint, integer, bigint, bpchar, timestamp}'::regtype[]);
UPDATE pg_amproc SET amproc = 'ddlfuzz.no_sort_support'::regproc WHERE amproc = 'btint8sortsupport'::regproc`

// waitPoint is a place where a job can be held.
type waitPoint struct {
	// state starts what the server says of a job that is there: see statusQuery.
	state string
	gate  gate
	// phases are the format's names for the place. A job stays there for each in turn.
	phases []script.Phase
}

// waitPoints returns the waits of a job, in order.
func waitPoints(s ast.Statement, hooks bool) []waitPoint {
	phases := func(p ...script.Phase) []script.Phase { return p }
	kind := feature.OfJob(s)
	if kind == feature.DropIndex {
		return []waitPoint{
			{"index is invalid", lockGate, phases(script.WriteOnly)},
			{"index is dead", lockGate, phases(script.DeleteOnly, script.DeleteReorg)},
		}
	}
	waits := []waitPoint{
		{"waiting for writers before build", lockGate, phases(script.DeleteOnly, script.WriteOnly, script.Backfill)},
		{"building index", buildHook, phases(script.BeforeImport)},
		{"waiting for writers before validation", lockGate, phases(script.BeforeMerge)},
		{"index validation", validationHook, phases(script.Merge)},
		{"waiting for old snapshots", snapshotGate, phases(script.Merge)},
	}
	if kind == feature.Reindex {
		waits = append(waits,
			waitPoint{"waiting for readers before marking dead", lockGate, phases(script.Public)},
			waitPoint{"waiting for readers before dropping", lockGate, phases(script.DeleteReorg)})
	}
	return slices.DeleteFunc(waits, func(w waitPoint) bool { return w.gate.isHook() && !hooks })
}
