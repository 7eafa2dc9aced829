// Package mock is a test double for the two ports of a TiDB. It logs clients in, and keeps
// global variables and the names of databases. It has no tables, and runs no jobs.
package mock

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Cluster is what its nodes share. It is safe for concurrent use.
type Cluster struct {
	// CreatedAt stands for the timestamp of its system tables.
	CreatedAt int
	// Lag is how many times a node still shows the old value of a variable that was set on another.
	Lag int

	mu        sync.Mutex
	version   string
	variables map[string]string
	databases map[string]bool
	nodes     []*Node
}

// PerNode is the variable of which each node has its own value.
const PerNode = "tidb_general_log"

// New returns a cluster with no nodes, and with these databases.
func New(databases ...string) *Cluster {
	c := &Cluster{CreatedAt: 1, version: "8.0.11-TiDB-v8", databases: map[string]bool{}, variables: map[string]string{
		"tidb_enable_metadata_lock": "ON", "tidb_ddl_error_count_limit": "512", "tidb_enable_dist_task": "ON",
		"tidb_ddl_enable_fast_reorg": "ON", "tidb_ddl_reorg_batch_size": "256", "tidb_ddl_reorg_worker_cnt": "4",
		"time_zone": "SYSTEM", "max_execution_time": "0", "transaction_isolation": "REPEATABLE-READ", PerNode: "OFF",
		"tidb_enable_check_constraint": "OFF",
	}}
	for _, name := range databases {
		c.databases[name] = true
	}
	return c
}

// Upgrade changes the version.
func (c *Cluster) Upgrade() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.version += ".1"
}

// Databases returns the names of the databases, in order.
func (c *Cluster) Databases() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.databases))
}

// Variables returns the global variables as the node shows them.
func (n *Node) Variables() map[string]string {
	n.cluster.mu.Lock()
	defer n.cluster.mu.Unlock()
	return maps.Clone(n.variables)
}

var (
	assignment = regexp.MustCompile(`(?i)(?:GLOBAL |@@global\.)(\w+) = '?([^',]*)`)
	databaseOp = regexp.MustCompile(`^(CREATE|DROP) DATABASE (?:IF EXISTS )?(\w+)`)
)

// Run answers a statement. One that the mock does not know succeeds, with no rows.
func (n *Node) Run(statement string) (rows [][]string) {
	c := n.cluster
	c.mu.Lock()
	defer c.mu.Unlock()
	switch op := databaseOp.FindStringSubmatch(statement); {
	case op != nil && op[1] == "CREATE":
		c.databases[op[2]] = true
	case op != nil:
		delete(c.databases, op[2])
	case statement == "SELECT VERSION()" || statement == "SELECT TIDB_VERSION()":
		return [][]string{{c.version}}
	case statement == "SELECT CONNECTION_ID()":
		return [][]string{{"1"}}
	case strings.Contains(statement, "variables_info"):
		return [][]string{{PerNode}}
	case statement == "SHOW DATABASES":
		for _, name := range slices.Sorted(maps.Keys(c.databases)) {
			rows = append(rows, []string{name})
		}
	case strings.HasPrefix(statement, "SHOW GLOBAL VARIABLES"):
		return n.show(statement)
	case statement == "SET GLOBAL TRANSACTION ISOLATION LEVEL READ COMMITTED":
		n.set("transaction_isolation", "READ-COMMITTED")
	case strings.HasPrefix(strings.ToUpper(statement), "SET "):
		for _, match := range assignment.FindAllStringSubmatch(statement, -1) {
			n.set(strings.ToLower(match[1]), match[2])
		}
	}
	return rows
}

func (n *Node) show(statement string) (rows [][]string) {
	if n.behind--; n.behind < 0 {
		n.reload()
	}
	for name, value := range n.variables {
		if !strings.Contains(statement, " LIKE ") || strings.HasSuffix(statement, "'"+name+"'") {
			rows = append(rows, []string{name, value})
		}
	}
	return rows
}

func (n *Node) set(name, value string) {
	if name == PerNode {
		n.variables[name] = value
		return
	}
	n.cluster.variables[name] = value
	for _, other := range n.cluster.nodes {
		other.behind = n.cluster.Lag
	}
	n.reload()
}

func (n *Node) reload() {
	own := n.variables[PerNode]
	n.variables = maps.Clone(n.cluster.variables)
	n.variables[PerNode] = own
}
