package campaign_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/target"
)

// namedTiDB has TiDB's name, and takes no plain connections.
type namedTiDB struct{ *rig }

func (d namedTiDB) Info() driver.Info {
	info := d.rig.Info()
	info.Engine.Name = "tidb"
	return info
}

func TestTheSQLStepsOfANewFindingOnTiDBAreTriedOnce(t *testing.T) {
	const text = "setup CREATE TABLE t (k INT)\nsubmit j1 CREATE INDEX i ON t (k)\nsubmit j2 CREATE INDEX i ON t (k)\ncancel j2"
	on, named := newRig(t, "rollback-by-name"), namedTiDB{newRig(t, "rollback-by-name")}
	findings := func(d driver.Driver) []*rundir.Finding {
		dir := t.TempDir()
		run(t, dir, campaign.Config{Target: opaque.Wrap[target.Target](d), NoSeeds: true, Scenarios: 1, Inputs: []*script.Script{parse(t, text)}})
		stored, err := rundir.Load(dir)
		require.NoError(t, err)
		require.Len(t, stored.Findings, 1)
		return stored.Findings
	}
	require.Nil(t, findings(on)[0].SQLTrial)
	trial := findings(named)[0].SQLTrial
	require.False(t, trial.Confirmed)
	require.Contains(t, trial.Why, "takes no plain connections")
	require.Len(t, named.keys, len(on.keys)+1)
}
