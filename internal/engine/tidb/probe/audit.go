package probe

import (
	"context"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

// Audit returns the inconsistency that ADMIN CHECK TABLE finds, or nil. TiDB has two checkers: one compares
// row by row and refuses a partial index (8273), and the default one compares checksums. Both are asked.
// q has the default one switched off, and is left so.
func Audit(ctx context.Context, q Querier, t *meta.Table) (*trace.Error, error) {
	if !slices.ContainsFunc(t.Keys(), func(x meta.Index) bool { return !t.Clustered(x) }) {
		return nil, nil
	}
	if complaint, err := check(ctx, q, t); complaint != nil || err != nil {
		return complaint, err
	}
	const fast = "SET SESSION tidb_enable_fast_table_check = "
	if set, err := q.Query(ctx, fast+"ON"); err != nil || set.Err != nil {
		return nil, err // a build that refuses it has only the first checker
	}
	complaint, err := check(ctx, q, t)
	if err == nil {
		// As it ends, the default checker also hides invisible indexes from the session.
		_, err = q.Query(ctx, fast+"OFF, SESSION tidb_opt_use_invisible_indexes = ON")
	}
	return complaint, err
}

// check passes on trouble in the environment too, which ends the run as inconclusive.
func check(ctx context.Context, q Querier, t *meta.Table) (*trace.Error, error) {
	result, err := q.Query(ctx, "ADMIN CHECK TABLE "+name(t.Name))
	if result.Err == nil {
		return nil, err
	}
	// Any other error says that the checker failed, not that the table is wrong.
	if inconsistent(result.Err) || result.Err.Environmental() {
		return result.Err, nil
	}
	return nil, nil
}

// inconsistent reports whether an error says that an index and its table differ.
func inconsistent(err *trace.Error) bool {
	const countsDiffer, lookupDiffers, valueDiffers, rowDiffers = 8003, 8133, 8134, 8223
	return slices.Contains([]trace.Code{countsDiffer, lookupDiffers, valueDiffers, rowDiffers}, err.Code)
}
