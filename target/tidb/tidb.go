// Package tidb opens a real TiDB as a target: one that is running, or a
// tidb-server program that it starts. The server needs no changes: jobs are held
// at each phase with metadata locks.
package tidb

import (
	"context"
	"errors"
	"os"
	"runtime"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/proc"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/program"
	engine "github.com/ddlfuzz/ddlfuzz/internal/engine/tidb"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/conn"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/pool"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/remote"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/server"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/usage"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/target"
)

const (
	programScheme = "tidb-bin:"
	// lanesPerServer is about as many scenarios as keep one core busy. A server of somebody else's gets lanesIfRunning.
	lanesPerServer, lanesIfRunning = 6, 4
	maxServers                     = 12
	// serverMemory is about the most that a started server takes.
	serverMemory = 1700 << 20
	// lifetime is how many scenarios a started server runs before it is replaced.
	lifetime = 800
	// A build with the older scheduler walks its whole queue, deleted rows too, at
	// each step. So both its history and its neighbours cost a scenario more.
	olderLanes, olderLifetime = 2, 150
)

// An Option changes how a target is opened.
type Option func(*settings)

type settings struct {
	disruptive     bool
	servers, lanes int
}

// Disruptive allows acts that reach beyond ddlfuzz's own databases on a tidb:// target:
// owner flips, SET GLOBAL, and raw SQL that may leave its own database and session. A tidb-bin: target with no PD always allows them.
func Disruptive() Option { return func(s *settings) { s.disruptive = true } }

// Servers sets the most servers that a tidb-bin: target runs at once. They start
// only as scenarios run side by side. With n below 1, the number follows the machine's cores and memory.
func Servers(n int) Option { return func(s *settings) { s.servers = n } }

// Lanes sets the most scenarios that run at once, on all servers together.
// With n below 1, it follows the number of servers and of cores.
func Lanes(n int) Option { return func(s *settings) { s.lanes = n } }

// Open opens the target that spec names, in one of these forms:
//
//	tidb://USER[:PASS]@HOST:PORT[?status=PORT][&node=HOST:PORT:STATUS]…
//	tidb-bin:PATH
//	tidb-bin:PATH?pd=HOST:PORT[&nodes=N][&leases=mixed|short|natural]
//
// The last starts N servers on a running PD and its storage, and can crash and freeze them. It needs [Disruptive].
//
// For TLS on both ports, add tls-ca=FILE, and for a client certificate tls-cert=FILE and
// tls-key=FILE. With sql- or status- in place of tls-, each is for that port alone.
//
// ctx bounds only the opening. The caller must close the target.
func Open(ctx context.Context, spec string, options ...Option) (*target.Target, error) {
	var set settings
	for _, apply := range options {
		apply(&set)
	}
	var d driver.Driver
	var err error
	if path, ok := strings.CutPrefix(spec, programScheme); ok {
		if path, options := program.Split(path); options != "" {
			d, err = openNodes(ctx, path, options, set)
		} else {
			d, err = openProgram(ctx, path, set)
		}
	} else if strings.HasPrefix(spec, remote.Scheme) {
		d, err = openRunning(ctx, spec, set)
	} else {
		err = errors.New("a TiDB target starts with tidb:// or tidb-bin:PATH")
	}
	if err != nil {
		return nil, err
	}
	return opaque.Wrap[target.Target](d), nil
}

func openRunning(ctx context.Context, spec string, set settings) (driver.Driver, error) {
	address, err := remote.Parse(spec)
	if err != nil {
		return nil, err
	}
	caller := driver.CallerOf(ctx)
	config := engine.Config{Disruptive: set.disruptive, Notify: caller.Notify, Leftovers: caller.Leftovers}
	reach := func(ctx context.Context) (pool.Member, error) {
		link, err := remote.Dial(ctx, address)
		if err != nil {
			return pool.Member{}, err
		}
		return connect(ctx, link, config)
	}
	first, err := reach(ctx)
	if err != nil {
		return nil, err
	}
	traits := first.Cluster.Traits()
	config.Traits = &traits
	return pool.Reconnect(first, positive(set.lanes, lanesIfRunning), reach), nil
}

func openProgram(ctx context.Context, path string, set settings) (driver.Driver, error) {
	cluster := engine.Config{Disruptive: true, Disposable: true, Program: server.Build(path), Notify: driver.CallerOf(ctx).Notify}
	memory := usage.FreeMemory(os.DirFS("/"))
	first, err := start(ctx, path, cluster)
	if err != nil {
		return nil, err
	}
	traits := first.Cluster.Traits()
	cluster.Traits = &traits
	config := size(set, runtime.GOMAXPROCS(0), memory, traits)
	config.Start = func(ctx context.Context) (pool.Member, error) { return start(ctx, path, cluster) }
	return pool.New(first, config), nil
}

// size gives a server to each core, as far as the memory goes, which is 0 if unknown. Each costs CPU of its own,
// but with fewer than two, a scenario that runs alone would stop all others.
func size(set settings, cores int, memory int64, traits engine.Traits) pool.Config {
	servers := min(max(cores, 2), maxServers)
	if memory > 0 {
		servers = max(min(servers, int(memory/serverMemory)), 1)
	}
	config := pool.Config{Servers: positive(set.servers, servers), Lifetime: lifetime}
	lanes := min(config.Servers, cores) * lanesPerServer
	if traits.OnlyFastBuildsCount {
		lanes, config.Lifetime = config.Servers*olderLanes, olderLifetime
	}
	config.Lanes = positive(set.lanes, lanes)
	return config
}

func start(ctx context.Context, path string, config engine.Config) (member pool.Member, err error) {
	s, err := server.Start(ctx, path)
	if err != nil {
		return member, err
	}
	defer func() {
		if err != nil {
			_ = s.Close()
		}
	}()
	link, err := remote.Dial(ctx, remote.Address{User: "root", Nodes: []remote.Endpoint{{SQL: s.SQL, Status: s.Status}}})
	if err != nil {
		return member, err
	}
	for _, setting := range server.Globals() {
		if _, err := link.Nodes[0].DB.ExecContext(ctx, "SET GLOBAL "+setting); err != nil && conn.Classify(err) == nil {
			link.Close()
			return member, err
		}
	}
	member, err = connect(ctx, link, config)
	member.Servers, member.Logs = []*server.Server{s}, []proc.Log{s.Log}
	return member, err
}

// connect takes over the link, and closes it if it fails.
func connect(ctx context.Context, link *remote.Link, config engine.Config) (pool.Member, error) {
	config.Nodes, config.Resign, config.Server = link.Nodes, link.Resign, link.Server()
	cluster, err := engine.Connect(ctx, config)
	if err != nil {
		link.Close()
		return pool.Member{}, err
	}
	return pool.Member{Cluster: cluster, Disconnect: link.Close}, nil
}

func positive(n, otherwise int) int {
	if n > 0 {
		return n
	}
	return otherwise
}
