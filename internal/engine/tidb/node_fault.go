package tidb

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/meta"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// nodeFault waits for the scenarios that share the fault, and takes stock of what it did to this one.
func (s *Session) nodeFault(ctx context.Context, op script.Op) (reply driver.Reply, err error) {
	n := s.nodes[op.Node]
	if op.Verb == script.Freeze {
		if err := s.connectClients(ctx, op.Node); err != nil {
			return reply, err
		}
	}
	kills := op.Verb == script.Crash || op.Verb == script.Restart && n.state() != script.Crashed
	if kills {
		if reply.Note, err = s.member.Next(ctx); err != nil {
			return reply, err
		}
		s.cutOff(n)
	}
	if op.Verb != script.Crash {
		note, err := s.member.Next(ctx)
		if reply.Note = cmp.Or(reply.Note, note); err != nil {
			return reply, err
		}
	}
	s.releases++
	s.inherited = s.version
	s.locksStale, s.schemaStale, s.needsWake = true, true, true
	if kills || op.Verb != script.Restart {
		s.locksExpire = time.Now().Add(lockTTL)
	}
	return reply, nil
}

// connectClients connects those that have yet to speak to a node, which a frozen one would not let them do.
func (s *Session) connectClients(ctx context.Context, on script.Node) error {
	for _, op := range s.script.Ops {
		if op.Verb == script.Exec && op.Node == on {
			if _, err := s.client(ctx, op.Client, on); err != nil {
				return err
			}
		}
	}
	return nil
}

// cutOff closes the session's connections to a node that has been killed, so none of its statements is still running.
func (s *Session) cutOff(n *node) {
	s.clients = slices.DeleteFunc(s.clients, func(c *client) bool {
		if c.node != n {
			return false
		}
		if c.call != nil {
			<-c.call.done
			result, err := s.finish(c)
			if err != nil {
				result = trace.Lost()
			}
			s.cutShort = append(s.cutShort, trace.Arrival{Client: c.name, Result: result})
		}
		s.lost = append(s.lost, c.conn.ID)
		c.conn.Close()
		return true
	})
	for _, sub := range s.sent {
		if sub.node == n {
			<-sub.done
			sub.cutOff = sub.err != nil
		}
	}
}

// sender returns the node that is to get j's statement. A node that is not up cannot take it. Nor can one that may
// stop before it has made the last of a statement's jobs, since nothing would hold the rest.
func (s *Session) sender(j *Job) script.Node {
	faulted := slices.ContainsFunc(s.script.NodeFaults(), func(op script.Op) bool { return op.Node == j.Node })
	if !s.nodes[j.Node].up() || faulted && (j.scope.InTurn || j.scope.Unknown) {
		return script.Node(slices.Index(s.nodes, s.cluster.nodes[0]))
	}
	return j.Node
}

// execFrozen sends a statement that its node will read when it thaws.
func (s *Session) execFrozen(c *client, op script.Op) driver.Reply {
	_, raw := op.SQL.(*ast.Raw)
	if raw && (!words.Confined(op.SQL) || meta.Predict(op.SQL, true, true).Reorg || s.needsNoAssertions(op.SQL)) {
		return driver.Reply{Outcome: trace.Skipped, Note: op.Node.String() + " is frozen, and ddlfuzz would have to talk to it around this statement"}
	}
	s.start(c, op.SQL)
	return blocked(op.Node.String() + " is frozen")
}
