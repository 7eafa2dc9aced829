package shrink_test

import (
	"context"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/shrink"
	"github.com/ddlfuzz/ddlfuzz/scenario"
)

const shop = `
setup CREATE TABLE buyers (id BIGINT AUTO_INCREMENT, name TEXT NOT NULL, PRIMARY KEY (id) /*T![clustered_index] CLUSTERED */) ENGINE=InnoDB DEFAULT CHARSET=utf8mb4
setup CREATE TABLE sales (id BIGINT NOT NULL AUTO_INCREMENT COMMENT 'x, y', buyer BIGINT, qty INT NOT NULL DEFAULT '1', state ENUM('new','paid') DEFAULT 'new', price FLOAT, made TIMESTAMP NULL DEFAULT NULL ON UPDATE CURRENT_TIMESTAMP, PRIMARY KEY (id), KEY by_buyer (buyer, state) WHERE qty > 1, UNIQUE KEY by_price (price) GLOBAL, CONSTRAINT small CHECK (qty < 9 AND price > 0), FOREIGN KEY (buyer) REFERENCES buyers (id) ON DELETE SET NULL ON UPDATE CASCADE) SHARD_ROW_ID_BITS=2 COMMENT='sales' PARTITION BY KEY (id) PARTITIONS 3
setup INSERT INTO buyers (name) VALUES ('a'), ('b')
setup INSERT INTO sales (buyer, qty, price) VALUES (1, 1, 2.5e3), (2, 7, -1.5e-3)
submit j1 ALTER TABLE sales MODIFY qty SMALLINT NOT NULL AFTER price, ADD COLUMN note BLOB, ADD INDEX by_note (note(3), qty)
advance j1 write-only
exec c1 SET time_zone = '+08:00', sql_mode = ''
exec c1 INSERT INTO sales VALUES (NULL, 1, 3, 'paid', 7.5, NOW())
exec c1 UPDATE IGNORE sales SET qty = 2, state = 'paid' WHERE price BETWEEN -1.5e-3 AND 7.5 AND buyer IN (1, 2) ORDER BY made DESC LIMIT 1
exec c1 INSERT INTO sales (buyer, qty) SELECT id, 4 FROM buyers ON DUPLICATE KEY UPDATE qty = 5
exec c1 ALTER TABLE sales ADD COLUMN late TIME
`

// matching holds for a scenario in which each pattern is found, whatever the letter case.
func matching(patterns ...string) shrink.Predicate {
	return func(_ context.Context, s *script.Script) bool {
		return !slices.ContainsFunc(patterns, func(p string) bool { return !regexp.MustCompile("(?i)" + p).MatchString(s.String()) })
	}
}

func TestRawSQLIsCutByItsWords(t *testing.T) {
	for _, c := range []struct {
		needs []string
		want  string
	}{
		{[]string{`qty INT NOT NULL|t \(a INT NOT NULL`, `MODIFY.* SMALLINT`},
			"setup CREATE TABLE t (a INT NOT NULL)\nsubmit j1 ALTER TABLE t MODIFY COLUMN a SMALLINT NOT NULL\n"},
		{[]string{`ON DELETE SET NULL`, `(?s)CREATE.*CREATE`},
			"setup CREATE TABLE t (a INT)\nsetup CREATE TABLE u (a INT, b INT, FOREIGN KEY (b) REFERENCES t (a) ON DELETE SET NULL)\n"},
		{[]string{`CREATE.*ENUM`, `INTO \w+ VALUES .*'paid'`},
			"setup CREATE TABLE t (a ENUM('new','paid'))\nsetup INSERT INTO t VALUES ('paid')\n"},
		{[]string{`CREATE`, `UPDATE .*BETWEEN.* LIMIT`, `setup INSERT.*\), \(`},
			"setup CREATE TABLE t (a INT, b INT)\nsetup INSERT INTO t VALUES (1, 2), (3, 1)\nexec c1 UPDATE t SET a = 2 WHERE b BETWEEN 1 AND 2 LIMIT 1\n"},
		{[]string{`PRIMARY KEY.*PARTITION`, `setup INSERT.*\), \(`},
			"setup CREATE TABLE t (a INT PRIMARY KEY) PARTITION BY HASH (a) PARTITIONS 2\nsetup INSERT INTO t VALUES (1), (2)\n"},
		{[]string{`CREATE.*\) WHERE`}, "setup CREATE TABLE t (a INT, b INT, KEY by_buyer (a) WHERE b > 1)\n"},
		{[]string{`CHECK \(.*<`}, "setup CREATE TABLE t (a INT, CONSTRAINT small CHECK (a < 9))\n"},
		{[]string{`SHARD_ROW`}, "setup CREATE TABLE t (a INT) SHARD_ROW_ID_BITS=2\n"},
		{[]string{`time_zone`}, "exec c1 SET time_zone = '+08:00'\n"},
		{[]string{`CREATE`, `ADD COLUMN (late|b) `},
			"setup CREATE TABLE t (a INT)\nsubmit j1 ALTER TABLE t ADD COLUMN b INT\n"},
		{[]string{`CREATE`, `ADD COLUMN \w+ BLOB`, `ADD INDEX \w+ \(\w+\(3`},
			"setup CREATE TABLE t (a INT)\nsubmit j1 ALTER TABLE t ADD COLUMN b BLOB, ADD INDEX by_note (b(3))\n"},
	} {
		got := shrink.Script(t.Context(), parse(shop), shrink.Config{Holds: matching(c.needs...)})
		assert.Equal(t, c.want, got.String(), c.needs)
	}
}

func TestAJobKeepsOnlyTheVariablesThatItNeeds(t *testing.T) {
	s := parse("submit j1 SET STATEMENT sql_mode = 'A,B', time_zone = '+08:00' FOR ALTER TABLE t ADD COLUMN a INT, DROP COLUMN b")
	for needed, want := range map[string]string{
		"ADD":            "submit j1 ALTER TABLE t ADD COLUMN a INT\n",
		"time_zone.*ADD": "submit j1 SET STATEMENT time_zone = '+08:00' FOR ALTER TABLE t ADD COLUMN a INT\n",
	} {
		assert.Equal(t, want, shrink.Script(t.Context(), s, shrink.Config{Holds: matching(needed)}).String())
	}
}

func TestOnlyATypeOutsideTheSubsetBecomesVarchar(t *testing.T) {
	for from, to := range map[string]string{"FLOAT(7,2)": "VARCHAR(64)", "DECIMAL(7,2)": "DECIMAL(7,2)"} {
		s := parse("setup CREATE TABLE t (a " + from + ", CHECK (a < 9))")
		got := shrink.Script(t.Context(), s, shrink.Config{Holds: matching(`\(a [^I].*CHECK`)})
		assert.Equal(t, "setup CREATE TABLE t (a "+to+", CHECK (a < 9))\n", got.String())
	}
}

func TestAWriteToSeveralTablesBecomesOneToTheTableThatMatters(t *testing.T) {
	const join = " t AS x LEFT JOIN u AS y ON x.a = y.a "
	for _, c := range [][3]string{
		{"UPDATE" + join + "SET x.a = 1, y.b = y.b + 1 WHERE x.a > 0 AND y.c = 1", `u .*b \+ 1.*c = 1`, "UPDATE u SET b = b + 1 WHERE c = 1"},
		{"DELETE x, y FROM" + join + "WHERE x.a IN (1) AND y.c = 1", ` t .*IN`, "DELETE FROM t WHERE a IN (1)"},
	} {
		got := shrink.Script(t.Context(), parse("exec c1 "+c[0]), shrink.Config{Holds: matching(c[1])})
		assert.Equal(t, "setup "+c[2]+"\n", got.String())
	}
}

// FuzzRawStatement gives a client any text. Whatever the minimizer then tries is a file that loads as itself.
func FuzzRawStatement(f *testing.F) {
	for i, op := range parse(shop).Ops {
		if op.SQL != nil {
			f.Add(op.SQL.String(), uint8(i))
		}
	}
	for _, text := range []string{"CREATE TABLE", "CREATE TABLE (,)", "ALTER TABLE t CHANGE", "ALTER TABLE t ADD KEY, ,", "INSERT VALUES ()", "INSERT (a) SELECT", "UPDATE t SET a =", "SET STATEMENT FOR", "DROP TABLE )", "DELETE x FROM t AS x, u WHERE x.a = u.b"} {
		f.Add(text, uint8(90))
	}
	f.Fuzz(func(t *testing.T, text string, percent uint8) {
		source := "setup CREATE TABLE t (a FLOAT AUTO_INCREMENT, b INT)\nexec c1 " + text
		if _, err := scenario.Parse("test", []byte(source)); err != nil {
			t.Skip()
		}
		shrink.Script(t.Context(), parse(source), shrink.Config{Holds: func(_ context.Context, trial *script.Script) bool {
			loaded, err := scenario.Parse("trial", []byte(trial.String()))
			require.NoError(t, err, trial.String())
			require.Equal(t, trial.String(), loaded.String())
			return len(trial.Ops) > 1 && arbitrary(trial, uint32(percent))
		}})
	})
}
