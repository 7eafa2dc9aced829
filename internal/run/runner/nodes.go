package runner

import (
	"context"

	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// nodeFault crashes, restarts, freezes or thaws a node.
func (r *run) nodeFault(ctx context.Context, op script.Op) (driver.Reply, error) {
	if !r.down.Apply(op) {
		return skipped(op.Node.String() + " is " + r.down[op.Node].String()), nil
	}
	for _, c := range r.clients {
		if c.node == op.Node && op.Verb.EndsClients() {
			c.cutOff, c.open = true, false
		}
	}
	return r.session.Control(ctx, op)
}

// recoverNodes brings every node up.
func (r *run) recoverNodes(ctx context.Context) error {
	for _, op := range r.down.Recovery() {
		if err := r.do(ctx, op, true); err != nil {
			return err
		}
	}
	return nil
}
