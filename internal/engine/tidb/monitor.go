package tidb

import (
	"context"
	"errors"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/health"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/conn"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

// Monitor returns what watches the nodes that are in other processes. A cluster that has lost one is of no more use.
func (c *Cluster) Monitor() *health.Monitor { return c.monitor }

func (c *Cluster) watch() *health.Monitor {
	var servers []health.Server
	for i, n := range c.nodes {
		// The others of ddlfuzz's own nodes are silent when it wants them to be.
		if n.Address != "" && (i == 0 || c.config.Processes == nil) {
			servers = append(servers, health.Server{Name: "TiDB at " + n.Address, Probe: n.probe})
		}
	}
	return health.Watch(c.config.Notify, servers...)
}

// probe reads from the store, and asks the status port. It keeps its connection, so it also sees a quick restart.
func (n *node) probe(ctx context.Context) error {
	const firstOfStore, lastOfStore trace.Code = 9001, 9005 // PD or TiKV is out of reach
	err := n.probes.Do(ctx, "SELECT 1 FROM mysql.tidb LIMIT 1")
	if refusal := new(conn.Refusal); errors.As(err, &refusal) && (refusal.Cause.Code < firstOfStore || refusal.Cause.Code > lastOfStore) {
		err = nil
	}
	if err == nil {
		_, err = n.Version(ctx)
	}
	return err
}
