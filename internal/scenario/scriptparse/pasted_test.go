package scriptparse_test

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/scriptparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

const shownColumns = "CREATE TABLE `t` (\n" +
	"  `id` int(11) NOT NULL,\n" +
	"  `s` varchar(9) GENERATED ALWAYS AS (lower(_utf8mb4'A')) VIRTUAL,\n" +
	"  PRIMARY KEY (`id`) /*T![clustered_index] NONCLUSTERED */\n" +
	") ENGINE=InnoDB DEFAULT CHARSET=utf8mb4 COLLATE=utf8mb4_bin"

// shownEndings holds what servers print after a table's options, and the clause that it means, if it is modelled.
var shownEndings = [][2]string{
	{"\nPARTITION BY HASH (`id`) PARTITIONS 4", "HASH (id) PARTITIONS 4"},
	{"\nPARTITION BY HASH( `id` )\nPARTITIONS 4", "HASH (id) PARTITIONS 4"},
	{"\n/*!50100 PARTITION BY HASH (`id`)\nPARTITIONS 4 */", "HASH (id) PARTITIONS 4"},
	{"\nPARTITION BY RANGE (`id`)\n(PARTITION `a` VALUES LESS THAN (-1),\n PARTITION `b` VALUES LESS THAN (MAXVALUE))",
		"RANGE (id) (PARTITION a VALUES LESS THAN (-1), PARTITION b VALUES LESS THAN MAXVALUE)"},
	{"\nPARTITION BY RANGE ( `id` ) (\n  PARTITION `a` VALUES LESS THAN (1)\n)", "RANGE (id) (PARTITION a VALUES LESS THAN (1))"},
	{"\nPARTITION BY RANGE COLUMNS(`s`)\n(PARTITION `a` VALUES LESS THAN ('m'))", "RANGE COLUMNS (s) (PARTITION a VALUES LESS THAN ('m'))"},
	{"\n/*!50500 PARTITION BY RANGE  COLUMNS(id)\n(PARTITION a VALUES LESS THAN (1) ENGINE = InnoDB,\n PARTITION b VALUES LESS THAN MAXVALUE ENGINE = InnoDB) */",
		"RANGE COLUMNS (id) (PARTITION a VALUES LESS THAN (1), PARTITION b VALUES LESS THAN MAXVALUE)"},
	{"\nPARTITION BY LIST (`id`)\n(PARTITION `a` VALUES IN (1,NULL))", "LIST (id) (PARTITION a VALUES IN (1, NULL))"},
	{"\nPARTITION BY LIST COLUMNS(`s`)\n(PARTITION `a` VALUES IN ('x','y'))", "LIST COLUMNS (s) (PARTITION a VALUES IN ('x', 'y'))"},
	{"\nPARTITION BY LIST (`id`)\n(PARTITION `a` VALUES IN (1),\n PARTITION `b` DEFAULT)"},
	{"\nPARTITION BY KEY (`id`) PARTITIONS 2"},
	{"\nPARTITION BY HASH (`id`)\n(PARTITION `a` COMMENT 'it''s (' /*T![placement] PLACEMENT POLICY=`p` */,\n PARTITION `b`)"},
	{"\n/*!50100 PARTITION BY RANGE (`id`)\nSUBPARTITION BY HASH (`id`)\nSUBPARTITIONS 2\n(PARTITION a VALUES LESS THAN (1) ENGINE = InnoDB)\n*/"},
	{" /*T! SHARD_ROW_ID_BITS=4 */\n/*T![region_split] SPLIT BETWEEN (0) AND (9) REGIONS 2 */\nPARTITION BY HASH (`id`) PARTITIONS 2"},
	{"\nAUTO_INCREMENT=5\nCOMMENT='a'\nROW_FORMAT=DYNAMIC"},
	{"\nENGINE=InnoDB\nDEFAULT CHARSET=utf8mb4\nCOLLATE utf8mb4_bin\n\n# why\npartition by hash (id)", "HASH (id) PARTITIONS 1"},
}

func TestAPastedDefinitionIsTheStatementOnOneLine(t *testing.T) {
	for _, c := range shownEndings {
		shown := shownColumns + c[0]
		for _, verb := range []string{"setup ", "submit j ", "submit j @ n2 "} {
			want := canonical(t, verb+strings.ReplaceAll(strings.ReplaceAll(shown, "# why", ""), "\n", " ")+"\ncheck")
			for _, pasted := range []string{
				shown, shown + ";", shown + `\G`, shown + " |", "Create Table: " + shown, "| t     | " + shown + " |",
				"\n  " + shown, strings.ReplaceAll(shown, "\n", "\r\n"),
			} {
				assert.Equal(t, want, canonical(t, verb+pasted+"\ncheck"), pasted)
			}
		}
		s, err := scriptparse.File("f", []byte("setup "+shown))
		require.NoError(t, err)
		if c[1] == "" {
			assert.IsType(t, &ast.Raw{}, s.Ops[0].SQL, shown)
			continue
		}
		const typed = "setup CREATE TABLE t (id INT NOT NULL, s VARCHAR(9) AS (LOWER('A')), PRIMARY KEY (id) NONCLUSTERED) COLLATE utf8mb4_bin PARTITION BY "
		assert.IsType(t, &ast.CreateTable{}, s.Ops[0].SQL, shown)
		assert.Equal(t, canonical(t, typed+c[1]), s.String())
	}
}

func TestAPastedPartitionedTable(t *testing.T) {
	data, err := os.ReadFile("testdata/pasted-partitioned-table.scenario")
	require.NoError(t, err)
	_, operations, _ := strings.Cut(canonical(t, string(data)), "\nsetup ")
	assert.Equal(t, canonical(t, `
		setup CREATE TABLE t (id INT NOT NULL, k INT DEFAULT NULL, PRIMARY KEY (id) CLUSTERED) COLLATE utf8mb4_bin
			PARTITION BY RANGE (id) (PARTITION p0 VALUES LESS THAN (10), PARTITION p1 VALUES LESS THAN MAXVALUE)
		setup INSERT INTO t VALUES (1, 10)
		submit j1 ALTER TABLE t ADD INDEX i (k)
		advance j1 backfill
		exec c1 INSERT INTO t VALUES (12, 20)`), "setup "+operations)
}
