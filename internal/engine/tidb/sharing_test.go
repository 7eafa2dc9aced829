package tidb_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/mock"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/remote"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/scenario"
)

const (
	checksOn  = "setup SET GLOBAL tidb_enable_check_constraint = ON\n"
	withCheck = "setup CREATE TABLE t (a INT CHECK (a > 0))\n"
)

func parse(t *testing.T, text string) *script.Script {
	s, err := scenario.Parse("", []byte(text))
	require.NoError(t, err)
	return opaque.Unwrap(s)
}

func connectTo(t *testing.T, n *mock.Node, config tidb.Config) *tidb.Cluster {
	link, err := remote.Dial(t.Context(), remote.Address{User: "root", Nodes: []remote.Endpoint{{SQL: n.SQL, Status: n.Status}}})
	require.NoError(t, err)
	config.Nodes, config.Traits, config.Notify = link.Nodes, &tidb.Traits{GeneralWorkers: 10, ReorgWorkers: 1}, func(string) {}
	cluster, err := tidb.Connect(t.Context(), config)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, cluster.Close()); link.Close() })
	return cluster
}

// setUp runs a scenario's setups in a session of its own.
func setUp(t *testing.T, cluster *tidb.Cluster, text string) {
	s := parse(t, text)
	session, err := cluster.Open(t.Context(), s, false)
	require.NoError(t, err)
	for _, op := range s.Ops {
		_, err := session.Setup(t.Context(), op.SQL)
		require.NoError(t, err)
	}
	require.NoError(t, session.Close())
}

func TestWhichScenariosRunAlone(t *testing.T) {
	for text, want := range map[string]struct{ started, owned bool }{
		"setup CREATE TABLE t (a FLOAT)\nexec c SET time_zone = 'UTC'": {false, false},
		checksOn + withCheck: {false, true},
		withCheck:            {true, false},
		withCheck + checksOn: {true, true},
		checksOn + "exec c SET GLOBAL tidb_enable_check_constraint = OFF": {true, true},
		"exec c SELECT * FROM mysql.tidb":                                 {true, true},
		"flip-owner":                                                      {true, true},
	} {
		require.Equal(t, want.started, tidb.RunsAlone(parse(t, text), true), text)
		require.Equal(t, want.owned, tidb.RunsAlone(parse(t, text), false), text)
	}
}

func TestOnlyWhatMayReachOutNeedsDisruptive(t *testing.T) {
	info := connectTo(t, mock.New().Start(t, nil, nil), tidb.Config{}).Info()
	for text, missing := range map[string]string{
		withCheck + "submit j SET STATEMENT sql_mode = '' FOR ALTER TABLE t MODIFY a BIT": "",
		checksOn:                     "settings",
		"setup DROP TABLE shop.cart": "unconfined-sql",
	} {
		lacks := parse(t, text).Needs().Minus(info.Abilities)
		require.Equal(t, missing, lacks.String(), text)
		require.True(t, info.Withheld.Covers(lacks))
	}
}

func TestACheckClauseSeesTheDefaultUnlessItsScenarioAsks(t *testing.T) {
	node := mock.New().Start(t, nil, nil)
	cluster := connectTo(t, node, tidb.Config{Disruptive: true, Disposable: true})
	for _, step := range []struct{ text, leaves string }{{checksOn + withCheck, "ON"}, {"setup SELECT NOW()", "ON"}, {withCheck, "OFF"}, {checksOn, "ON"}} {
		setUp(t, cluster, step.text)
		require.Equal(t, step.leaves, node.Variables()["tidb_enable_check_constraint"], step.text)
	}
}

func TestAJobsVariablesEndWithItsConnection(t *testing.T) {
	node := mock.New().Start(t, nil, nil)
	cluster := connectTo(t, node, tidb.Config{})
	s := parse(t, "submit j SET STATEMENT time_zone = '+08:00' FOR DROP TABLE t\nsubmit k DROP TABLE u")
	session, err := cluster.Open(t.Context(), s, false)
	require.NoError(t, err)
	for _, op := range s.Ops {
		require.NoError(t, session.Submit(t.Context(), op))
		_, err := session.Settle(t.Context())
		require.NoError(t, err)
	}
	require.NoError(t, session.Close())
	setUp(t, cluster, "setup SET STATEMENT time_zone = '+09:00' FOR DROP TABLE v\nsetup DROP TABLE w")
	require.Regexp(t, `SET time_zone = '\+08:00'\n/\* \S+ \*/ DROP TABLE t$`, node.Transcript("DROP TABLE t"))
	require.Contains(t, node.Transcript("DROP TABLE v"), "+09:00")
	for _, later := range []string{"DROP TABLE u", "DROP TABLE w"} {
		require.Contains(t, node.Transcript(later), later)
		require.NotContains(t, node.Transcript(later), "time_zone")
	}
}
