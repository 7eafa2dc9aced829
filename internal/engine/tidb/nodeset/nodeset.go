// Package nodeset runs several tidb-server programs on somebody's PD and storage, and crashes,
// freezes and restarts them. Of what PD holds, it touches only the entries of its own nodes.
package nodeset

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/pd"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/server"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

const (
	// label marks the nodes that ddlfuzz has started. Its value tells one set from another.
	label = "ddlfuzz"
	// A frozen node must sleep through its schema lease, so a short one makes a freeze short.
	defaultSchemaLease, shortSchemaLease = 45 * time.Second, 8 * time.Second
	// expiryLimit is well over the longest lease that a job waits for, which is 90 s.
	expiryLimit  = 3 * time.Minute
	waitLimit    = time.Minute
	pollInterval = 50 * time.Millisecond
)

// Set is the nodes of one cluster. One goroutine at a time may call its methods.
type Set struct {
	options Options
	pd      *pd.Client
	name    string
	nodes   []*node
	// began and onExpiry are the set's age, and how much of it has gone on waiting for leases to expire.
	began    time.Time
	onExpiry time.Duration
}

type node struct {
	*server.Server
	// entry is how its present or last process has registered.
	entry pd.Node
	state script.NodeState
	// wakes is the earliest time for a thaw.
	wakes time.Time
}

// Start starts the nodes from the program at path. It refuses a cluster that has other nodes.
func Start(ctx context.Context, path string, options Options, notify func(string)) (*Set, error) {
	s := &Set{options: options, pd: pd.New(options.PD), name: strings.ToLower(rand.Text()[:8]), began: time.Now()}
	err := s.awaitVacancy(ctx, notify)
	if err == nil {
		err = s.start(ctx, path)
	}
	if err != nil {
		_ = s.Close() // the leases expire anyway
		return nil, err
	}
	return s, nil
}

// awaitVacancy waits for the entries that a killed ddlfuzz has left to expire. A lease that is renewed shows a live node.
func (s *Set) awaitVacancy(ctx context.Context, notify func(string)) error {
	left := map[pd.Lease]time.Duration{}
	for began := time.Now(); ; {
		others, err := s.pd.Nodes(ctx)
		if err != nil || len(others) == 0 {
			return err
		}
		for _, other := range others {
			term, err := s.pd.Term(ctx, other.Lease)
			if err != nil {
				return err
			}
			before, seen := left[other.Lease]
			if other.Labels[label] == "" || seen && term.Left > before || time.Since(began) > expiryLimit {
				return errOtherNode(other)
			}
			if len(left) == 0 {
				notify(fmt.Sprintf("PD lists nodes of another ddlfuzz; waiting up to %s to see that they are gone", term.Left))
			}
			left[other.Lease] = term.Left
		}
		if err := sleepUntil(ctx, time.Now().Add(10*pollInterval)); err != nil {
			return err
		}
	}
}

func errOtherNode(other pd.Node) error {
	return fmt.Errorf("the cluster has another TiDB node, at %s, which could become the DDL owner; stop it, or start the cluster with none, as in tiup playground --db 0", other.Address())
}

func (s *Set) schemaLease() time.Duration {
	if s.options.Leases == Natural {
		return defaultSchemaLease
	}
	return shortSchemaLease
}

// start lets the first node make or upgrade the system tables before the others come.
func (s *Set) start(ctx context.Context, path string) error {
	started := make([]*node, s.options.Nodes)
	defer func() { s.nodes = slices.DeleteFunc(started, func(n *node) bool { return n == nil }) }()
	join := func(i int) error {
		process, err := server.Join(ctx, path, s.options.PD, label+" = '"+s.name+"'", s.schemaLease())
		if err != nil {
			return err
		}
		started[i] = &node{Server: process}
		return s.awaitRegistration(ctx, started[i])
	}
	if err := join(0); err != nil {
		return err
	}
	var others errgroup.Group
	for i := 1; i < len(started); i++ {
		others.Go(func() error { return join(i) })
	}
	return others.Wait()
}

// Servers returns the nodes' processes. Each keeps its ports and its log through a restart.
func (s *Set) Servers() []*server.Server {
	servers := make([]*server.Server, len(s.nodes))
	for i, n := range s.nodes {
		servers[i] = n.Server
	}
	return servers
}

// awaitRegistration waits until jobs wait for the node, and it can commit.
func (s *Set) awaitRegistration(ctx context.Context, n *node) error {
	return until(ctx, waitLimit, "a node to register with PD", func(ctx context.Context) (bool, error) {
		if n.Died() {
			return false, errors.New("it has died")
		}
		entries, err := s.pd.Nodes(ctx)
		i := slices.IndexFunc(entries, func(e pd.Node) bool { return s.owns(e) && e.Address() == n.SQL })
		if i < 0 {
			return false, err
		}
		n.entry = entries[i]
		return s.pd.Syncs(ctx, n.entry)
	})
}

func (s *Set) owns(e pd.Node) bool { return e.Labels[label] == s.name }

// Close kills the nodes, and ends their leases, so that the cluster can be used again at once.
func (s *Set) Close() error {
	defer s.pd.Close()
	for _, n := range s.nodes {
		n.Crash()
		_ = n.Close() // what is left is swept at the next start
	}
	ctx, cancel := context.WithTimeout(context.Background(), waitLimit)
	defer cancel()
	// A node whose start was cut short may have registered too.
	entries, err := s.pd.Nodes(ctx)
	entries = slices.DeleteFunc(entries, func(e pd.Node) bool { return !s.owns(e) })
	for _, n := range s.nodes {
		if n.state == script.Frozen {
			entries = append(entries, n.entry)
		}
	}
	for _, e := range entries {
		err = errors.Join(err, s.revoke(ctx, e), s.pd.Forget(ctx, e))
	}
	return err
}

// until polls a condition.
func until(ctx context.Context, limit time.Duration, what string, holds func(context.Context) (bool, error)) error {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for {
		done, err := holds(ctx)
		if err == nil && !done {
			err = sleepUntil(ctx, time.Now().Add(pollInterval))
		}
		if err != nil {
			return fmt.Errorf("waiting for %s: %w", what, err)
		}
		if done {
			return nil
		}
	}
}

func sleepUntil(ctx context.Context, t time.Time) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(time.Until(t)):
		return nil
	}
}
