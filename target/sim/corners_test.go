package sim_test

import (
	"os"
	"testing"

	"github.com/ddlfuzz/ddlfuzz/internal/run/targettest"
)

// These are corners in which a database with no defect must take care that TiDB does not.
func TestCorners(t *testing.T) { targettest.RunDir(t, open(t), os.DirFS("testdata")) }
