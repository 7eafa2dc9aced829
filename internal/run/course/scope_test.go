package course_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

func TestTheScopeOfRawSQL(t *testing.T) {
	names := func(all ...string) []string { return all }
	for text, want := range map[string]course.Scope{
		"ALTER TABLE `T` ADD FOREIGN KEY (a) REFERENCES p (id), ADD FOREIGN KEY (b) REFERENCES q (id)": {Changes: names("t"), Refers: names("p", "q")},
		"ALTER TABLE t EXCHANGE PARTITION p0 WITH TABLE u WITHOUT VALIDATION":                          {Changes: names("t", "u")},
		"SET STATEMENT sql_mode = '' FOR ALTER TABLE t RENAME COLUMN a TO b":                           {Changes: names("t")},
		"ALTER TABLE t RENAME AS u": {Changes: names("t", "u")},
		"CREATE TABLE IF NOT EXISTS c (a INT, FOREIGN KEY (a) REFERENCES p (a))": {Changes: names("c"), Refers: names("p"), Creates: true},
		"CREATE TABLE c (LIKE p)":             {Changes: names("c"), Refers: names("p"), Creates: true},
		"CREATE INDEX k ON t (a) WHERE b > 1": {Changes: names("t")},
		"RENAME TABLE a TO b, c TO d":         {Changes: names("a", "b", "c", "d")},
		"DROP TABLE IF EXISTS a, b":           {Changes: names("a", "b"), InTurn: true},
		"DROP TABLE IF EXISTS a":              {Changes: names("a")},
		"ANALYZE TABLE t":                     {},
		"CREATE VIEW v AS SELECT 1":           {Unknown: true},
		"ALTER TABLE shop.t ADD a INT":        {Unknown: true},
		"DROP TABLE":                          {Unknown: true},
	} {
		assert.Equal(t, want, course.ScopeOf(&ast.Raw{Text: text}), text)
	}
}

func TestWhichJobWaitsForWhich(t *testing.T) {
	const addKey, child = "ALTER TABLE c ADD FOREIGN KEY (a) REFERENCES p (a)", "CREATE TABLE c (a INT, FOREIGN KEY (a) REFERENCES p (a))"
	for jobs, want := range map[[2]string]bool{
		{addKey, "TRUNCATE p"}:              true,
		{"TRUNCATE p", addKey}:              true,
		{addKey, "TRUNCATE u"}:              false,
		{"TRUNCATE p", child}:               true,
		{child, "TRUNCATE p"}:               false,
		{"DROP TABLE a, b", "TRUNCATE a"}:   true,
		{"DROP TABLE a, b", "TRUNCATE b"}:   false,
		{"TRUNCATE b", "DROP TABLE a, b"}:   true,
		{"TRUNCATE t", "ANALYZE TABLE t"}:   false,
		{"FLASHBACK TABLE u", "TRUNCATE t"}: true,
	} {
		earlier, later := course.ScopeOf(sqlparse.Statement(jobs[0])), course.ScopeOf(sqlparse.Statement(jobs[1]))
		assert.Equal(t, want, earlier.Delays(later), jobs)
	}
}

func FuzzScopeOf(f *testing.F) {
	f.Add("ALTER TABLE t RENAME")
	f.Add("DROP TABLE a,, REFERENCES")
	f.Fuzz(func(t *testing.T, text string) {
		scope := course.ScopeOf(&ast.Raw{Text: text})
		if !scope.Delays(scope) && len(scope.Changes) > 0 {
			t.Errorf("%q does not wait for itself", text)
		}
	})
}
