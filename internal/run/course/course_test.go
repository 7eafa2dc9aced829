package course

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

func TestKindOf(t *testing.T) {
	const columns = "CREATE TABLE t (i INT, k INT, c CHAR(8), v VARCHAR(8), KEY x (k, v))"
	kindOf := func(create, change string) Kind {
		return KindOf(sqlparse.Statement(create).(*ast.CreateTable), sqlparse.Statement("ALTER TABLE t " + change).(*ast.AlterTable).Changes[0])
	}
	for change, want := range map[string]Kind{
		"MODIFY i BIGINT":            Instant,
		"MODIFY i BIGINT NOT NULL":   ForbidNull,
		"MODIFY i SMALLINT":          Narrow,
		"MODIFY v VARCHAR(4)":        NarrowIndexed,
		"MODIFY i INT UNSIGNED":      Convert,
		"CHANGE k z VARCHAR(20)":     ConvertIndexed,
		"MODIFY v CHAR(8)":           ToCharIndexed,
		"MODIFY c VARCHAR(8)":        ToVarchar,
		"MODIFY absent INT":          Instant,
		"ADD PARTITION PARTITIONS 2": Repartition,

		"MODIFY c CHAR(4) COLLATE utf8mb4_general_ci": Convert,
	} {
		require.Equal(t, want, kindOf(columns, change), change)
	}
	require.Equal(t, Convert, kindOf(columns+" PARTITION BY HASH (k) PARTITIONS 2", "MODIFY i SMALLINT"))
}

func TestALearntCourseReplacesTheUsualOne(t *testing.T) {
	learnt := Table{AddIndex: {script.DeleteOnly, script.Merge, script.Merged, script.Public}, TruncatePartition: nil}
	require.Equal(t, Course{script.DeleteOnly, script.Public}, learnt.Of(AddIndex).Unmerged())
	require.Equal(t, Course{script.Merged, script.Public}, learnt.Of(AddIndex).After(script.Merge))
	require.Empty(t, learnt.Of(TruncatePartition))
	require.Equal(t, Table(nil).Of(DropIndex), learnt.Of(DropIndex))
}
