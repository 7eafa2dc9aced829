package migration

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlfile"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/target/open"
)

func TestOnAServer(t *testing.T) {
	spec := os.Getenv("DDLFUZZ_TEST_TIDB")
	if spec == "" {
		t.Skip("no TiDB to test on: set DDLFUZZ_TEST_TIDB to a target such as tidb-bin:PATH")
	}
	on, err := open.Target(t.Context(), spec)
	require.NoError(t, err)
	defer on.Close()
	prepare := func(migration string) (*Search, error) {
		path := filepath.Join(t.TempDir(), "up.sql")
		require.NoError(t, os.WriteFile(path, []byte(migration), 0o600))
		files, err := sqlfile.Read([]string{"testdata/shop.sql"}, path)
		require.NoError(t, err)
		return Prepare(t.Context(), opaque.Unwrap(on), Config{Files: files})
	}

	_, err = prepare("ALTER TABLE orders ADD INDEX i (state);\nALTER TABLE orders DROP COLUMN missing")
	var refusal *Refusal
	require.ErrorAs(t, err, &refusal)
	assert.Equal(t, 2, refusal.Statement.Line)

	_, err = prepare("ALTER TABLE ordres ADD a INT")
	assert.ErrorAs(t, err, new(*Unusable))

	s, err := prepare("ALTER TABLE shop.orders ADD total INT; UPDATE orders SET total = 0; ALTER TABLE events EXCHANGE PARTITION p2022 WITH TABLE staged; ALTER TABLE customers ADD b INT")
	require.NoError(t, err)
	for _, p := range s.plan.pools {
		assert.GreaterOrEqual(t, len(p.rows), neighbourRows, "%s: %q", p.name(), s.Report().Notes)
	}
	assert.NotContains(t, search(t, on, s, 7), replay.Finding)
	for _, statement := range s.Report().Statements {
		assert.Empty(t, statement.RefusedOverRows)
		assert.True(t, statement.written(), statement.SQL)
	}
}
