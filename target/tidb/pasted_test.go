package tidb_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
)

func TestWhatTheServerShowsCanBePasted(t *testing.T) {
	db := open(t, "tidb-bin:"+program(t))
	create := func(statement string) (setup script.Op, shown string) {
		s, err := scenario.Parse("pasted", []byte("setup "+statement+"\nexec c SHOW CREATE TABLE t"))
		require.NoError(t, err, statement)
		result := replay.Run(t.Context(), db, s)
		require.Equal(t, replay.Pass, result.Verdict, "%s %v\n%s", result.Reason, result.Findings, result.History)
		steps := opaque.Unwrap(result.History).Steps
		show := slices.IndexFunc(steps, func(step trace.Step) bool { return step.Op.Verb == script.Exec })
		return steps[0].Op, steps[show].Result.Rows[0][1].Text
	}
	for _, definition := range []string{
		`(id BIGINT UNSIGNED PRIMARY KEY, k INT NOT NULL DEFAULT -5, s VARCHAR(20) COLLATE utf8mb4_general_ci DEFAULT 'it''s \\ x\n', d DECIMAL(8,2) DEFAULT 1.5)`,
		`(k INT, s CHAR(3), g INT AS (k + 1) STORED, f INT AS (s = 'a' OR k IN (1, 2) AND k IS NOT NULL), w DATETIME DEFAULT '2020-01-01')`,
		`(k INT, s VARCHAR(9), j JSON, UNIQUE (k, s(3)), KEY e ((LOWER(s))), KEY x (s) INVISIBLE, KEY m ((CAST(j AS SIGNED ARRAY))))`,
		`(id INT, k INT, PRIMARY KEY (id) NONCLUSTERED) PARTITION BY HASH (id) PARTITIONS 3`,
		`(id INT, k INT) PARTITION BY KEY (id) PARTITIONS 3`,
		`(s VARCHAR(9), k INT) COLLATE utf8mb4_general_ci PARTITION BY RANGE COLUMNS (s) (PARTITION p0 VALUES LESS THAN ('m'), PARTITION p1 VALUES LESS THAN MAXVALUE)`,
		`(id INT, k INT) PARTITION BY LIST (id) (PARTITION p0 VALUES IN (1, -2, NULL), PARTITION p1 VALUES IN (3))`,
		`(s CHAR(2), k INT) PARTITION BY LIST COLUMNS (s) (PARTITION p0 VALUES IN ('a', 'b'))`,
		`(id INT AUTO_INCREMENT, k INT COMMENT 'k (', KEY (id)) SHARD_ROW_ID_BITS=2 PRE_SPLIT_REGIONS=1 COMMENT 'x;y' AUTO_ID_CACHE=10 PARTITION BY LIST (id) (PARTITION p0 VALUES IN (1) COMMENT 'c', PARTITION p1 DEFAULT)`,
		`(id BIGINT PRIMARY KEY AUTO_RANDOM, k INT) PARTITION BY HASH (id) (PARTITION x, PARTITION y)`,
		`(k INT, w DATETIME) TTL = w + INTERVAL 1 DAY`, // with partitions, builds of 2024 cannot parse what they show
		`(w DATETIME, k INT) PARTITION BY RANGE (YEAR(w)) (PARTITION p0 VALUES LESS THAN (2020))`,
		`(w DATETIME, k INT) PARTITION BY RANGE COLUMNS (w) (PARTITION p0 VALUES LESS THAN ('2020-01-01'))`,
	} {
		typed, shown := create("CREATE TABLE t " + definition)
		pasted, again := create(shown)
		assert.Equal(t, shown, again)
		assert.IsType(t, typed.SQL, pasted.SQL, "what is modelled as typed is so as pasted: %s", shown)
	}
}
