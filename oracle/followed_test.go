package oracle_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

func TestTheModelSaysHowMuchItFollowed(t *testing.T) {
	const raw, modelled = "DELETE FROM t LIMIT 1", "DELETE FROM t WHERE id = 1"
	for _, c := range []struct {
		before, during  string
		followed, exact bool
	}{
		{modelled, "SELECT k FROM t WHERE id = 1", true, true},
		{raw, "SELECT k FROM t WHERE id = 1", true, false},
		{modelled, "DELETE FROM t LIMIT 0", false, false},
	} {
		s := given(t, plain, twoRows).exec("c", c.before, affected(1)).scans(rows("2,20")).
			submit("j", "CREATE INDEX i ON t (k)").exec("c", c.during, ok).scans(rows("2,20")).
			shows(indexed).reaches("j", script.Done).scans(rows("2,20"))
		s.passes()
		report := model.Follow(&s.record)
		assert.Equal(t, c.followed, report.Followed("t"), c)
		assert.Equal(t, c.exact, report.Exact(), c)
		assert.False(t, report.Followed("other"))
	}
}
