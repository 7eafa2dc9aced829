package report_test

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/report"
)

func TestAFindingOnTiDBOffersATestkitTest(t *testing.T) {
	f := found("vanished", "rollback-by-name", queued)
	assert.ErrorIs(t, report.Testkit(io.Discard, campaign(f), f), rundir.ErrNoAttachment)
	assert.NotContains(t, markdown(t, f), "testkit")

	on(trace.Engine{Name: "tidb"}, f)
	var test strings.Builder
	require.NoError(t, report.Testkit(&test, campaign(f), f))
	assert.Contains(t, test.String(), `submit(tkDDL2, "CREATE INDEX i ON t (k)")`)
	assert.Contains(t, markdown(t, f), "```go\n"+test.String()+"```")

	f = on(trace.Engine{Name: "tidb"}, found("vanished", "rollback-by-name", "exec c1@n2 BEGIN"+queued))
	assert.ErrorIs(t, report.Testkit(io.Discard, campaign(f), f), rundir.ErrNoAttachment)
	assert.Contains(t, markdown(t, f), "cannot be written as a testkit test: it uses node n2")
}
