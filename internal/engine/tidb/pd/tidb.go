package pd

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"slices"
	"strconv"
)

// Where TiDB keeps things.
const (
	nodesFolder    = "/tidb/server/info/"
	syncersFolder  = "/tidb/ddl/all_schema_versions/"
	electionFolder = "/tidb/ddl/fg/owner/"
	topologyFolder = "/topology/tidb/"
	serverIDFolder = "/tidb/server_id/"
)

// Node is a TiDB that has registered itself. Each job waits for each such node to load its schema.
type Node struct {
	// ID is new at each start.
	ID       string            `json:"ddl_id"`
	Host     string            `json:"ip"`
	Port     int               `json:"listening_port"`
	Status   int               `json:"status_port"`
	ServerID uint64            `json:"server_id"`
	Labels   map[string]string `json:"labels"`
	Lease    Lease             `json:"-"`
}

// Address returns the node's SQL port, as HOST:PORT.
func (n Node) Address() string { return net.JoinHostPort(n.Host, strconv.Itoa(n.Port)) }

// Nodes returns the nodes that are registered.
func (c *Client) Nodes(ctx context.Context) ([]Node, error) {
	entries, err := c.List(ctx, nodesFolder)
	nodes := make([]Node, len(entries))
	for i, e := range entries {
		if err := json.Unmarshal(e.Value, &nodes[i]); err != nil {
			return nil, fmt.Errorf("reading %q in PD: %w", e.Key, err)
		}
		nodes[i].Lease = e.Lease
	}
	return nodes, err
}

// Owner returns the ID of the DDL owner, or "".
func (c *Client) Owner(ctx context.Context) (string, error) {
	candidates, err := c.List(ctx, electionFolder)
	if len(candidates) == 0 {
		return "", err
	}
	first := slices.MinFunc(candidates, func(a, b Entry) int { return int(a.Created - b.Created) })
	id, _, _ := bytes.Cut(first.Value, []byte("_"))
	return string(id), nil
}

// Syncs reports whether a node has a session for loading schemas. It commits nothing between losing one and having the next.
func (c *Client) Syncs(ctx context.Context, n Node) (bool, error) {
	entries, err := c.List(ctx, syncersFolder)
	return slices.ContainsFunc(entries, func(e Entry) bool { return string(e.Key) == syncersFolder+n.ID }), err
}

// Leases returns those with which a node is registered, syncs its schema, and stands in elections. The DDL owner's comes first, as it is the shortest.
func (c *Client) Leases(ctx context.Context, n Node) (leases []Lease, err error) {
	status := net.JoinHostPort(n.Host, strconv.Itoa(n.Status))
	for _, folder := range []string{electionFolder, "/tidb/", "tidb/"} {
		entries, err := c.List(ctx, folder)
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			own := bytes.HasSuffix(e.Key, []byte("/"+n.ID)) || bytes.HasPrefix(e.Value, []byte(n.ID)) || string(e.Value) == status
			if own && e.Lease != 0 && !slices.Contains(leases, e.Lease) {
				leases = append(leases, e.Lease)
			}
		}
	}
	return leases, nil
}

// Forget removes what a node that has been killed would otherwise leave for hours, or for good: its server id, and its place in the topology.
func (c *Client) Forget(ctx context.Context, n Node) error {
	entries, err := c.List(ctx, serverIDFolder)
	if err != nil {
		return err
	}
	for _, e := range entries {
		if string(e.Key) == serverIDFolder+strconv.FormatUint(n.ServerID, 10) && e.Lease != 0 {
			if err := c.Revoke(ctx, e.Lease); err != nil {
				return err
			}
		}
	}
	return c.Delete(ctx, topologyFolder+n.Address()+"/")
}
