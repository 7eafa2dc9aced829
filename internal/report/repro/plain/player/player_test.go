package player_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"io"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/go-sql-driver/mysql"
	"github.com/stretchr/testify/assert"

	"github.com/ddlfuzz/ddlfuzz/internal/report/repro/plain/player"
)

// server answers "ROWS a b" with those rows, "FAIL n" with that error, and "DIE" by hanging up. Its one job,
// "ALTER", makes a change when it is sent and at each ROLLBACK, and ends after the fourth.
type server struct {
	driver.Conn
	mu      sync.Mutex
	log     []string
	changes int
	ended   chan struct{}
}

func (s *server) Connect(context.Context) (driver.Conn, error) { return s, nil }
func (s *server) Driver() driver.Driver                        { return nil }
func (s *server) Close() error                                 { return nil }

func (s *server) ExecContext(ctx context.Context, query string, _ []driver.NamedValue) (driver.Result, error) {
	_, err := s.QueryContext(ctx, query, nil)
	return driver.ResultNoRows, err
}

func (s *server) QueryContext(ctx context.Context, query string, _ []driver.NamedValue) (driver.Rows, error) {
	answer, err := s.answer(query)
	if strings.HasSuffix(query, "ALTER") {
		select {
		case <-s.ended:
		case <-ctx.Done():
		}
	}
	return &answer, err
}

func (s *server) answer(query string) (answer rows, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	held := s.changes > 0 && s.changes <= 4
	switch verb, rest, _ := strings.Cut(query, " "); {
	case strings.Contains(query, "tidb_ddl_job"):
		if states := []int64{0, 1, 3, 3, 5}; held {
			answer = rows{{int64(7), int64(100 + s.changes), "/* j1 */ ALTER", int64(1 + 3*(s.changes/4)), states[s.changes]}}
		}
		return answer, nil
	case verb == "ROWS":
		for value := range strings.FieldsSeq(rest) {
			answer = append(answer, []driver.Value{value})
		}
	case verb == "FAIL":
		code, _ := strconv.ParseUint(rest, 10, 16)
		err = &mysql.MySQLError{Number: uint16(code), Message: "refused"}
	case verb == "DIE":
		err = errors.New("the connection broke")
	case verb == "SELECT":
		answer = rows{{"1"}}
	case verb == "ADMIN":
		s.changes = 5
	case strings.HasSuffix(query, "ALTER") || verb == "ROLLBACK" && held:
		if s.changes++; s.changes == 5 {
			close(s.ended)
		}
	}
	s.log = append(s.log, query)
	return answer, err
}

type rows [][]driver.Value

func (r *rows) Close() error { return nil }

func (r *rows) Columns() []string {
	if len(*r) == 0 {
		return nil
	}
	return make([]string, len((*r)[0]))
}

func (r *rows) Next(into []driver.Value) error {
	if len(*r) == 0 {
		return io.EOF
	}
	copy(into, (*r)[0])
	*r = (*r)[1:]
	return nil
}

func play(t *testing.T, steps func(*player.Run)) (*player.Run, *server) {
	s := &server{ended: make(chan struct{})}
	db := sql.OpenDB(s)
	defer db.Close()
	return player.Play(t.Context(), db, "d", steps), s
}

func TestVerdicts(t *testing.T) {
	type run = *player.Run
	for name, c := range map[string]struct {
		code  int
		steps func(run)
	}{
		"rows in any order":        {player.Pass, func(r run) { r.Run("c", "ROWS b 1").MustReturn("(1)", "('b')") }},
		"a row twice":              {player.Bug, func(r run) { r.Run("c", "ROWS 1 1").MustReturn("(1)") }},
		"an error for no rows":     {player.Bug, func(r run) { r.Run("c", "FAIL 1062").MustReturn() }},
		"too few rows":             {player.Bug, func(r run) { r.Run("c", "ROWS 1").MustCount(2) }},
		"too few rows affected":    {player.Bug, func(r run) { r.Run("c", "UPDATE").MustAffect(2) }},
		"a missing error":          {player.Bug, func(r run) { r.Run("c", "UPDATE").MustFail(0) }},
		"any error":                {player.Pass, func(r run) { r.Run("c", "FAIL 1062").MustFail(0) }},
		"another error":            {player.Bug, func(r run) { r.Run("c", "FAIL 1048").MustFail(1062) }},
		"the error is avoided":     {player.Pass, func(r run) { r.Run("c", "FAIL 1048").MustAvoid(1062) }},
		"a failed assertion":       {player.Bug, func(r run) { r.Run("c", "FAIL 8141").MustAvoid(1062) }},
		"an excused error":         {player.Pass, func(r run) { r.Run("c", "FAIL 8028").Unless(8028).MustSucceed() }},
		"an index that is gone":    {player.Bug, func(r run) { r.Run("c", "FAIL 1176").Unless(1176).MustEqualKept() }},
		"an index that is refused": {player.Pass, func(r run) { r.Run("c", "FAIL 8200").Gave(0); r.Run("c", "FAIL 1176").Unless(1176).MustEqualKept() }},
		"a definition lacks a key": {player.Bug, func(r run) { r.Run("c", "ROWS create").MustShow([]string{"KEY"}, nil) }},
		"a refused setup":          {player.Trouble, func(r run) { r.Run("c", "FAIL 1064").Needed(); r.Run("c", "ROWS 1").MustReturn() }},
		"a lost connection":        {player.Trouble, func(r run) { r.Run("c", "DIE").MustSucceed() }},
		"a death":                  {player.Bug, func(r run) { r.ServerMustLive(); r.Run("c", "DIE").Gave(0) }},
		"other rows after a write that went otherwise": {player.Trouble, func(r run) {
			r.Run("c", "FAIL 8200").Gave(0)
			r.Run("c", "ROWS").MustReturn("(1)")
		}},
		"an index that differs, whatever went before": {player.Bug, func(r run) {
			r.Run("c", "FAIL 8200").Gave(0)
			r.Run("c", "ROWS 1").Keep()
			r.Run("c", "ROWS").MustEqualKept()
		}},
	} {
		r, _ := play(t, c.steps)
		assert.Equal(t, c.code, r.Code, "%s: %s", name, r.Message)
	}
}

func TestGatesTakeAJobThroughItsChanges(t *testing.T) {
	gates := player.Gates{"gate": "t"}
	r, _ := play(t, func(r *player.Run) {
		r.Hold(gates)
		r.Submit("j1", "ALTER").Gave(0)
		r.Await("j1")
		assert.Equal(t, 3, r.Publish("j1", gates), "this build has two more changes before it is public")
		assert.Equal(t, 0, r.Advance("j1", gates), "it has made its last")
		assert.Equal(t, 1, r.Finish("j1", gates))
		r.Wait("j1").MustSucceed()
	})
	assert.Equal(t, player.Pass, r.Code, r.Message)
	assert.Empty(t, r.Notes)
}

func TestTheEndCancelsJobsAndPutsBackVariables(t *testing.T) {
	r, s := play(t, func(r *player.Run) {
		r.Step(2)
		r.Restore("v")
		r.Submit("j1", "ALTER")
		r.Run("c", "ROWS 1").MustReturn()
		r.Run("c", "never sent")
	})
	assert.Equal(t, "step 2: expected no rows, got (1)", r.Message)
	assert.Equal(t, []string{"ROWS 1", "ADMIN CANCEL DDL JOBS 7", "SET GLOBAL v = 1"}, s.log[len(s.log)-3:])
}
