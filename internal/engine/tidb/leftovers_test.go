package tidb_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/leftover"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/mock"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/pool"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/remote"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/scenario"
)

const disrupt = `
setup SET GLOBAL tidb_ddl_enable_fast_reorg = OFF
setup SET GLOBAL time_zone = 'UTC', @@global.max_execution_time = 7
`

// process stands for one start of ddlfuzz on a run folder.
type process struct {
	driver.Driver
	store *leftover.Store
	said  []string
}

func start(t *testing.T, folder string, nodes ...*mock.Node) *process {
	store, err := leftover.Open(folder)
	require.NoError(t, err)
	p, address := &process{store: store}, remote.Address{User: "admin", Password: "s3cret"}
	for _, n := range nodes {
		address.Nodes = append(address.Nodes, remote.Endpoint{SQL: n.SQL, Status: n.Status})
	}
	connect := func(ctx context.Context) (pool.Member, error) {
		link, err := remote.Dial(ctx, address)
		if err != nil {
			return pool.Member{}, err
		}
		cluster, err := tidb.Connect(ctx, tidb.Config{
			Nodes: link.Nodes, Server: link.Server(), Leftovers: store, Disruptive: true,
			Traits: &tidb.Traits{GeneralWorkers: 10, ReorgWorkers: 1}, Notify: func(message string) { p.said = append(p.said, message) },
		})
		return pool.Member{Cluster: cluster, Disconnect: link.Close}, err
	}
	first, err := connect(t.Context())
	require.NoError(t, err)
	p.Driver = pool.Reconnect(first, 2, connect)
	t.Cleanup(func() { _ = p.Close(); store.Close() })
	return p
}

// begin runs a scenario's statements, and leaves its session open.
func (p *process) begin(t *testing.T, text string) driver.Session {
	parsed, err := scenario.Parse("", []byte(text))
	require.NoError(t, err)
	s := opaque.Unwrap(parsed)
	session, err := p.Open(t.Context(), s, true)
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	for _, op := range s.Ops {
		if op.Verb == script.Setup {
			_, err = session.Setup(t.Context(), op.SQL)
		} else {
			_, err = session.Exec(t.Context(), op)
		}
		require.NoError(t, err)
	}
	return session
}

// killed does to a folder what kill -9 does: the locks go, and nothing is undone.
func (p *process) killed() { p.store.Close() }

func TestTheNextStartUndoesWhatAKilledOneLeft(t *testing.T) {
	cluster, folder := mock.New("ddlfuzz_aaaaaaaa", "ddlfuzz_aaaaaaaa_1", "shop"), t.TempDir()
	node := cluster.Start(t, nil, nil)
	databases, variables := cluster.Databases(), node.Variables()
	first := start(t, folder, node)
	first.begin(t, disrupt)
	changed := node.Variables()
	require.Equal(t, []string{"OFF", "OFF", "UTC"}, []string{changed["tidb_ddl_enable_fast_reorg"], changed["tidb_enable_dist_task"], changed["time_zone"]})

	beside := start(t, folder, node)
	require.NoError(t, beside.Close())
	require.Empty(t, beside.said, "what a living process has made is no leftover")
	require.Equal(t, changed, node.Variables())

	first.killed()
	records, err := filepath.Glob(filepath.Join(folder, "*.json"))
	require.NoError(t, err)
	require.Len(t, records, 1)
	text, err := os.ReadFile(records[0])
	require.NoError(t, err)
	require.NotRegexp(t, "admin|s3cret", string(text))

	// Somebody else changes a variable that ddlfuzz did, and one that it did not.
	node.Run("SET GLOBAL max_execution_time = 9, GLOBAL tidb_ddl_reorg_worker_cnt = 8")
	variables["max_execution_time"], variables["tidb_ddl_reorg_worker_cnt"] = "9", "8"
	next := start(t, folder, node)
	require.NoError(t, next.Close())
	require.Equal(t, variables, node.Variables())
	require.Equal(t, databases, cluster.Databases())
	require.NoDirExists(t, folder)
	said := strings.Join(next.said, "\n")
	for _, once := range []string{"restored time_zone", "restored tidb_enable_dist_task", "restored tidb_ddl_enable_fast_reorg", "did not restore max_execution_time", "dropped"} {
		require.Equal(t, 1, strings.Count(said, once), said)
	}
}

func TestNothingIsUndoneOnAnotherServer(t *testing.T) {
	cluster, folder := mock.New(), t.TempDir()
	node, elsewhere := cluster.Start(t, nil, nil), cluster.Start(t, nil, nil)
	first := start(t, folder, node)
	first.begin(t, disrupt)
	first.killed()
	databases, variables := cluster.Databases(), node.Variables()
	untouchedFrom := func(n *mock.Node) {
		p := start(t, folder, n)
		require.NoError(t, p.Close())
		require.Len(t, p.store.Unmatched(), 1)
		require.Equal(t, variables, node.Variables())
		require.Equal(t, databases, cluster.Databases())
		p.killed()
	}
	untouchedFrom(elsewhere)
	cluster.CreatedAt++
	untouchedFrom(node)
}

func TestAfterAnOutageTheTargetUndoesWhatWasCutShortAndGoesOn(t *testing.T) {
	cluster := mock.New()
	node := cluster.Start(t, nil, nil)
	variables := node.Variables()
	p := start(t, "", node)
	session := p.begin(t, disrupt)
	before := cluster.Databases()

	node.Down()
	require.ErrorContains(t, session.Close(), "TiDB at "+node.SQL+" does not answer")
	for range 3 {
		_, err := p.Open(t.Context(), &script.Script{}, false)
		require.ErrorIs(t, err, driver.ErrUnreachable)
	}
	node.Up()
	require.NoError(t, p.begin(t, "").Close())
	require.Equal(t, variables, node.Variables())
	require.NotContains(t, cluster.Databases(), before[0])
	require.NoError(t, p.Close())
	require.Empty(t, cluster.Databases())
}

func TestAServerThatComesBackAsAnotherBuildIsNotUsed(t *testing.T) {
	cluster := mock.New()
	node := cluster.Start(t, nil, nil)
	p := start(t, "", node)
	node.Down()
	_, err := p.Open(t.Context(), &script.Script{}, false)
	require.ErrorIs(t, err, driver.ErrUnreachable)
	cluster.Upgrade()
	node.Up()
	require.Eventually(t, func() bool {
		_, err = p.Open(t.Context(), &script.Script{}, false)
		return !errors.Is(err, driver.ErrUnreachable)
	}, time.Minute, time.Millisecond)
	require.ErrorContains(t, err, "came back as another build")
}

func TestEachLeftoverIsNamedOnce(t *testing.T) {
	cluster := mock.New()
	node := cluster.Start(t, nil, nil)
	p := start(t, t.TempDir(), node)
	require.NoError(t, p.begin(t, "").Close())
	session := p.begin(t, disrupt)
	node.Down()
	require.Error(t, session.Close())
	err := p.Close()
	require.ErrorContains(t, err, "The next run on this folder undoes that")
	require.NotContains(t, err.Error(), "\n")
	require.Equal(t, cluster.Databases(), regexp.MustCompile(`ddlfuzz_\w+`).FindAllString(err.Error(), -1))
	require.Equal(t, 1, strings.Count(err.Error(), `time_zone, which was "SYSTEM"`))
}

func TestASettingIsOnEveryNodeBeforeTheNextLine(t *testing.T) {
	cluster := mock.New()
	cluster.Lag = 3
	one, two := cluster.Start(t, nil, nil), cluster.Start(t, nil, nil)
	variables := one.Variables()
	p := start(t, "", one, two)
	for text, name := range map[string]string{
		"setup SHOW PLUGINS\nsetup SET GLOBAL tidb_ddl_enable_fast_reorg = OFF": "tidb_ddl_enable_fast_reorg",
		"exec c1 SET GLOBAL time_zone = 'UTC'":                                  "time_zone",
		"exec c1 SET GLOBAL TRANSACTION ISOLATION LEVEL READ COMMITTED":         "transaction_isolation",
		"exec c1@n2 SET GLOBAL time_zone = 'UTC'":                               "time_zone",
		"exec c1@n2 SET GLOBAL " + mock.PerNode + " = ON":                       mock.PerNode,
	} {
		session := p.begin(t, text)
		require.NotEqual(t, variables[name], two.Variables()[name], text)
		require.Equal(t, name != mock.PerNode, one.Variables()[name] == two.Variables()[name], text)
		require.NoError(t, session.Close())
		require.Equal(t, variables, one.Variables(), text)
		require.Equal(t, variables, two.Variables(), text)
	}
}
