package report

import (
	"io"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro/testkit"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

// TestkitSuffix ends the file with the test for TiDB's tree, which would not compile beside the regression tests.
const TestkitSuffix = ".testkit.go.txt"

// Testkit writes a finding on TiDB as a test for TiDB's own tree.
func Testkit(w io.Writer, _ *rundir.Run, f *rundir.Finding) error {
	test := testkitOf(f)
	if test.Source == "" {
		return rundir.ErrNoAttachment // the bug report says why
	}
	_, err := io.WriteString(w, test.Source)
	return err
}

// testkitTest is a finding's test, or why it has none. It is zero for a finding that is not on TiDB.
type testkitTest struct {
	Source     string
	Unwritable error
}

func testkitOf(f *rundir.Finding) testkitTest {
	record := opaque.Unwrap(f.History)
	if !repro.IsTiDB(record.Engine) {
		return testkitTest{}
	}
	r, err := repro.Of(f.Scenario, record, append([]oracle.Finding{f.Finding}, f.Others...))
	if err != nil {
		return testkitTest{Unwritable: err}
	}
	source, err := testkit.Test(r)
	return testkitTest{source, err}
}
