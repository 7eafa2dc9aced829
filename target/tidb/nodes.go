package tidb

import (
	"context"
	"errors"
	"math"

	"golang.org/x/sync/semaphore"

	engine "github.com/ddlfuzz/ddlfuzz/internal/engine/tidb"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/nodeset"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/pool"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/remote"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/server"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
)

// nodeLanes is more than run at once, so that each fault finds several scenarios waiting for it.
const nodeLanes = 24

// openNodes starts several servers on the user's PD and storage. All are replaced when one dies, or a job will not end.
func openNodes(ctx context.Context, path, text string, set settings) (driver.Driver, error) {
	options, err := nodeset.Parse(text)
	if err != nil {
		return nil, err
	}
	if !set.disruptive {
		return nil, errors.New("with pd=, ddlfuzz adds TiDB nodes to your cluster, sets global variables there, and crashes the nodes; allow that with --disruptive")
	}
	caller := driver.CallerOf(ctx)
	config := engine.Config{Disruptive: true, Program: server.Build(path), Notify: caller.Notify, Leftovers: caller.Leftovers}
	turn := semaphore.NewWeighted(1) // the old nodes go before the new ones come
	start := func(ctx context.Context) (pool.Member, error) {
		if err := turn.Acquire(ctx, 1); err != nil {
			return pool.Member{}, err
		}
		return startNodes(ctx, path, options, config, func() { turn.Release(1) })
	}
	first, err := start(ctx)
	if err != nil {
		return nil, err
	}
	traits := first.Cluster.Traits()
	config.Traits = &traits
	return pool.New(first, pool.Config{Start: start, Servers: 1, Lanes: positive(set.lanes, nodeLanes), Lifetime: math.MaxInt}), nil
}

// startNodes calls stopped when the nodes have gone, or if they do not come up.
func startNodes(ctx context.Context, path string, options nodeset.Options, config engine.Config, stopped func()) (member pool.Member, err error) {
	nodes, err := nodeset.Start(ctx, path, options, config.Notify)
	if err != nil {
		stopped()
		return member, err
	}
	stop := func() {
		defer stopped()
		if err := nodes.Close(); err != nil {
			config.Notify("the nodes are stopped, and PD will list them for up to 90 s: " + err.Error())
		}
	}
	address := remote.Address{User: "root"}
	for _, s := range nodes.Servers() {
		address.Nodes = append(address.Nodes, remote.Endpoint{SQL: s.SQL, Status: s.Status})
		member.Servers, member.Logs = append(member.Servers, s), append(member.Logs, s.Log)
	}
	link, err := remote.Dial(ctx, address)
	if err != nil {
		stop()
		return member, err
	}
	member.Disconnect = func() {
		link.Close()
		stop()
	}
	config.Nodes, config.Resign, config.Processes, config.Server = link.Nodes, nodes.Resign, nodes, link.Server()
	config.Server.Address = "pd://" + options.PD // the nodes have other ports at each start
	if member.Cluster, err = engine.Connect(ctx, config); err != nil {
		member.Disconnect()
	}
	return member, err
}
