package nodeset

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/pd"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

const (
	// With mixed leases, this share of the time goes on letting them expire, which takes about naturalExpiry.
	naturalShare  = 0.15
	naturalExpiry = 80 * time.Second
	// ExpiredNote is what Apply says when it has let the leases expire.
	ExpiredNote = "its leases were left to expire"
)

// State returns the state of the i-th node.
func (s *Set) State(i int) script.NodeState { return s.nodes[i].state }

// Apply performs a node fault on the i-th node. A restart takes one that has crashed. It returns once
// the cluster has an owner that is up, and waits for just the nodes that are. After an error the node has crashed.
func (s *Set) Apply(ctx context.Context, fault script.Verb, i int) (note string, err error) {
	n := s.nodes[i]
	switch fault {
	case script.Crash:
		n.Crash()
		if note, err = s.dropLeases(ctx, n); err == nil {
			err = s.pd.Forget(ctx, n.entry)
		}
	case script.Freeze:
		n.Freeze()
		if err = s.planThaw(ctx, n); err == nil {
			note, err = s.dropLeases(ctx, n)
		}
	case script.Restart:
		if err = n.Restart(ctx); err == nil {
			err = s.awaitRegistration(ctx, n)
		}
	default:
		if err = sleepUntil(ctx, n.wakes); err == nil {
			n.Thaw()
			err = s.awaitRegistration(ctx, n)
		}
	}
	if n.state, _ = n.state.After(fault); err == nil {
		_, err = s.awaitOwner(ctx)
	}
	if err != nil {
		return "", errors.Join(err, s.giveUp(context.WithoutCancel(ctx), n))
	}
	return note, nil
}

// giveUp makes sure that no job waits for a node whose fault was cut short, as by Ctrl-C.
func (s *Set) giveUp(ctx context.Context, n *node) error {
	if !n.Died() {
		n.Crash()
	}
	n.state = script.Crashed
	entries, err := s.pd.Nodes(ctx)
	entries = slices.DeleteFunc(entries, func(e pd.Node) bool { return !s.owns(e) || e.Address() != n.SQL || e.ID == n.entry.ID })
	for _, e := range append(entries, n.entry) {
		err = errors.Join(err, s.revoke(ctx, e), s.pd.Forget(ctx, e))
	}
	return err
}

// planThaw works out how long a node must stay frozen to wake as one does whose leases have expired. Its schema
// lease must be over. And it learns that another lease has gone only when it renews it, a third of the way through.
func (s *Set) planThaw(ctx context.Context, n *node) error {
	wait := s.schemaLease()
	leases, err := s.pd.Leases(ctx, n.entry)
	for _, lease := range leases {
		term, err := s.pd.Term(ctx, lease)
		if err != nil {
			return err
		}
		wait = max(wait, term.Left-term.Granted*2/3+time.Second) // etcd rounds down to seconds
	}
	n.wakes = time.Now().Add(wait)
	return err
}

// dropLeases ends the leases of a node that can no longer renew them, or waits until they have expired.
func (s *Set) dropLeases(ctx context.Context, n *node) (note string, err error) {
	affordable := (s.onExpiry + naturalExpiry).Seconds() <= naturalShare*time.Since(s.began).Seconds()
	if s.options.Leases == Short || s.options.Leases == Mixed && !affordable || n.state == script.Frozen {
		return "", s.revoke(ctx, n.entry)
	}
	defer func(began time.Time) { s.onExpiry += time.Since(began) }(time.Now())
	return ExpiredNote, until(ctx, expiryLimit, "a node's leases to expire", func(ctx context.Context) (bool, error) {
		leases, err := s.pd.Leases(ctx, n.entry)
		return len(leases) == 0, err
	})
}

func (s *Set) revoke(ctx context.Context, entry pd.Node) error {
	leases, err := s.pd.Leases(ctx, entry)
	for _, lease := range leases {
		err = errors.Join(err, s.pd.Revoke(ctx, lease))
	}
	return err
}
