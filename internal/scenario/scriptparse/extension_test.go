package scriptparse_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/scriptparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

func TestAnExtensionOutsideTheSubsetIsRefused(t *testing.T) {
	for line, refused := range map[string]bool{
		"exec c1 prepare  binary p FROM 'SELECT a FROM t LIMIT 1'": true,
		"exec c1 EXECUTE p USING @a, NOW()":                        true,
		"exec c1 VACUUM FULL t":                                    true,
		"exec c1 PREPARE TRANSACTION 'name'":                       true,
		"submit j1 REINDEX TABLE t":                                true,
		"exec c1 PREPARE BINARY p FROM 'SELECT a FROM t'":          false,
		"exec c1 PREPARE p FROM 'SELECT a FROM t LIMIT 1'":         false,
		"exec c1 PREPARE binary_p FROM 'SELECT a FROM t LIMIT 1'":  false,
		"exec c1 PREPARE transaction FROM 'SELECT NOW()'":          false,
		"exec c1 EXECUTE `a b` USING @a, @b":                       false,
	} {
		_, err := scriptparse.File("a.scenario", []byte("check\n"+line))
		if refused {
			assert.ErrorContains(t, err, "a.scenario:2: this ", line)
		} else {
			assert.NoError(t, err, line)
		}
	}
}

func TestAClientsSchemaChangeThatWasOnceRawStillLoads(t *testing.T) {
	const change = "alter table t add d date"
	s, err := scriptparse.File("a", []byte("exec c1 "+change+"\nsubmit j "+change))
	require.NoError(t, err)
	assert.IsType(t, &ast.Raw{}, s.Ops[0].SQL)
	assert.Equal(t, change, s.Ops[0].SQL.String())
	assert.IsType(t, &ast.AlterTable{}, s.Ops[1].SQL)

	_, err = scriptparse.File("a", []byte("exec c1 ALTER TABLE t ADD d DATETIME"))
	assert.ErrorContains(t, err, "exec cannot run a schema change")
}
