package words_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

func TestStringsNamesAndCommentsAreNoKeywords(t *testing.T) {
	list := words.Split("ALTER TABLE `Drop` /* truncate */ ADD c INT COMMENT 'drop partition', Drop  Index i")
	require.True(t, list.Starts("create", "alter table"))
	require.True(t, list.Has("drop index"))
	require.False(t, list.Has("table drop", "truncate", "drop partition", "i j"))
	require.True(t, list[:3].Mentions("drop"))
	require.False(t, list.Mentions("partition"))
}

func TestVolatile(t *testing.T) {
	require.True(t, words.Split("UPDATE t SET a = NOW()").Volatile())
	require.False(t, words.Split("UPDATE t SET now = UNIX_TIMESTAMP(a), b = 'rand()'").Volatile())
}

func TestJobVariables(t *testing.T) {
	assignments, statement := words.JobVariables(&ast.Raw{Text: "set statement a = 'for', b = 2 FOR DROP TABLE t"})
	require.Equal(t, [2]string{"a = 'for', b = 2", "DROP TABLE t"}, [2]string{assignments, statement})
	assignments, statement = words.JobVariables(&ast.Raw{Text: "SET PASSWORD FOR u = ''"})
	require.Equal(t, [2]string{"", "SET PASSWORD FOR u = ''"}, [2]string{assignments, statement})
}

func FuzzSplit(f *testing.F) {
	f.Add("SET STATEMENT a = `b``` FOR /*+ h */ 'x")
	f.Fuzz(func(t *testing.T, text string) {
		end := 0
		for _, w := range words.Split(text) {
			require.True(t, end <= w.Start && w.Start < w.End && w.End <= len(text))
			end = w.End
		}
		words.JobVariables(&ast.Raw{Text: text})
	})
}
