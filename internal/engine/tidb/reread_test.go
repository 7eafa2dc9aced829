package tidb

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

func TestAScanIsKeptOnlyOverAStatementThatCannotCommit(t *testing.T) {
	const write = "INSERT INTO t VALUES (1)"
	for statements, kept := range map[string]bool{
		"SELECT * FROM t": true,
		"BEGIN":           true,
		"BEGIN; " + write: true,
		"BEGIN; " + write + "; UPDATE IGNORE t SET a = 2": true,
		write:                                      false,
		"BEGIN; " + write + "; COMMIT":             false,
		"BEGIN; " + write + "; BEGIN":              false,
		"BEGIN; CREATE TABLE u (a INT)":            false,
		"BEGIN; COMMIT; " + write:                  false,
		"BEGIN; SET autocommit = 1; " + write:      false,
		"BEGIN; DELETE FROM deadlocks; " + write:   false,
		"SET autocommit = 0; " + write + "; BEGIN": false,
		"EXECUTE unknown":                          false,
	} {
		s, c := &Session{}, &client{}
		for statement := range strings.SplitSeq(statements, "; ") {
			s.recent().tables[1] = trace.TableView{}
			c.statement, c.call = sqlparse.Statement(statement), &call{}
			if strings.Contains(statement, "deadlocks") {
				c.call.result.Err = &trace.Error{Code: trace.Deadlock}
			}
			_, _ = s.finish(c)
		}
		assert.Equal(t, kept, len(s.recent().tables) > 0, statements)
	}
}

func TestAPreparedReadMayBeReplacedByAWrite(t *testing.T) {
	s, c := &Session{}, &client{prepared: map[string]preparation{"p": {body: sqlparse.Statement("SELECT * FROM t")}}}
	c.statement, c.call = sqlparse.Statement("PREPARE p FROM 'INSERT INTO t SELECT * FROM u'"), &call{}
	_, _ = s.finish(c)
	assert.Nil(t, c.prepared["p"].body)
}

func TestAScanThatFailedIsMadeAgain(t *testing.T) {
	s, failed := &Session{}, trace.Result{Err: &trace.Error{Code: trace.SchemaExpired}}
	s.recent().keep(1, trace.TableView{Scan: failed})
	s.recent().keep(2, trace.TableView{Partitions: []trace.Result{{}, failed}})
	assert.Empty(t, s.recent().tables)
}
