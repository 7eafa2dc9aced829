package runner

import (
	"errors"
	"fmt"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// The limits of a run, where time grows faster than the file: each change of the schema is compared with
// every table, each job and each blocked statement with the others that wait, and each term with every row.
const (
	maxTables      = 2_000
	maxWaiting     = 1_000
	maxComparisons = 200_000_000
	// A check costs as much as this many terms for each row and table, and a job for each table.
	checkTerms = 20
	jobTerms   = 500
)

// checkSize refuses a scenario with too many tables, or one that reads its rows and tables too often.
func checkSize(s *script.Script) error {
	var (
		tables, allRows int
		comparisons     int64
		rows            = map[string]int{}
		prepared        = map[[2]string]ast.Statement{}
	)
	for i, op := range s.Ops {
		statement := op.SQL
		if run, ok := statement.(*ast.Execute); ok {
			statement = prepared[[2]string{op.Client, run.Name}]
		}
		switch sql := statement.(type) {
		case *ast.Prepare:
			prepared[[2]string{op.Client, sql.Name}] = sql.Body
		case *ast.CreateTable:
			tables++
		case *ast.DropTable:
			tables--
		case *ast.Insert:
			if sql.Mode == ast.PlainInsert && sql.OnDuplicate == nil { // the others may add no row
				rows[sql.Table] += len(sql.Rows)
				allRows += len(sql.Rows)
			}
		case *ast.Select, *ast.Update, *ast.Delete:
			comparisons += int64(rows[ast.Table(sql)]) * terms(sql)
		}
		switch op.Verb {
		case script.Check:
			comparisons += int64(allRows+tables) * checkTerms
		case script.Submit:
			comparisons += int64(tables) * jobTerms
		default:
		}
		if tables > maxTables {
			return fmt.Errorf("%s: the scenario has more than the limit of 2,000 tables", place(i, op))
		}
		if comparisons > maxComparisons {
			return fmt.Errorf("%s: the scenario passes the limit of 200 million comparisons: use fewer rows and tables, or read them less often", place(i, op))
		}
	}
	return nil
}

// terms counts the columns and constants that a statement evaluates for every row.
func terms(s ast.Statement) int64 {
	if update, ok := s.(*ast.Update); ok && update.Where != nil {
		s = &ast.Update{Where: update.Where}
	}
	var n int64
	ast.MapDML(s, func(leaf ast.Expr) ast.Expr {
		n++
		return leaf
	})
	return max(n, 1)
}

// checkWaiting ends a run in which too many clients or jobs wait at once.
func (r *run) checkWaiting() error {
	if count(r.clients, func(c *client) bool { return c.blocked }) > maxWaiting {
		return errors.New("more clients are blocked at once than the limit of 1,000")
	}
	if count(r.jobs, func(j *job) bool { return !j.Ended() }) > maxWaiting {
		return errors.New("more jobs are unfinished at once than the limit of 1,000")
	}
	return nil
}

func count[T any](list []T, counts func(T) bool) (n int) {
	for _, item := range list {
		if counts(item) {
			n++
		}
	}
	return n
}

// amidCreates reports whether a setup makes a table and so does the next. The catalog
// is read once after them all, or a history would hold the square of their number.
func amidCreates(ops []script.Op) bool {
	creates := func(op script.Op) bool {
		_, ok := op.SQL.(*ast.CreateTable)
		return ok && op.Verb == script.Setup
	}
	return len(ops) > 1 && creates(ops[0]) && creates(ops[1])
}
