package scriptparse_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/scriptparse"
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
