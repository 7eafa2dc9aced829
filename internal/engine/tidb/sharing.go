package tidb

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// RunsAlone reports whether a scenario would disturb others on its cluster, or be disturbed by them.
func RunsAlone(s *script.Script, private bool) bool {
	return !s.Needs().Intersect(feature.Of(feature.FlipOwner, feature.Hold, feature.Lag)).Empty() || usesGlobals(s, private)
}

// usesGlobals reports whether a scenario's raw SQL may set global variables, or needs them as they were found.
// On a private cluster CHECK constraints stay on once a setup has asked for them, as only a CHECK clause can tell.
func usesGlobals(s *script.Script, private bool) bool {
	checks := false
	for _, op := range s.Ops {
		if _, raw := op.SQL.(*ast.Raw); !raw {
			continue
		}
		switch l := words.Of(op.SQL); {
		case l.EnablesChecks() && private && op.Verb == script.Setup:
			checks = true
		case !words.Confined(op.SQL), private && !checks && l.NeedsChecks():
			return true
		}
	}
	return false
}

// sharesChecks reports whether a statement turns on CHECK constraints for all the scenarios that share the cluster.
func (s *Session) sharesChecks(statement ast.Statement) bool {
	_, raw := statement.(*ast.Raw)
	return raw && s.globals == nil && words.Of(statement).EnablesChecks()
}

// checkSwitch is the variable that turns on CHECK constraints, while scenarios share it.
type checkSwitch struct {
	mu sync.Mutex
	on bool
}

func (c *checkSwitch) enable(ctx context.Context, g *globals) error {
	const variable = "tidb_enable_check_constraint"
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.on {
		return nil
	}
	if err := g.set(ctx, []string{variable}, variable+" = ON"); err != nil {
		return fmt.Errorf("turning on CHECK constraints: %w", err)
	}
	c.on = true
	return nil
}

// restoreGlobals gives each global variable the value that it was found with. Only a session that runs alone may call it.
func (c *Cluster) restoreGlobals(ctx context.Context) error {
	c.checks.mu.Lock()
	defer c.checks.mu.Unlock()
	c.checks.on = false
	settingsErr := c.settings.restore(ctx)
	_, _, err := c.globals.restore(ctx)
	return errors.Join(settingsErr, err)
}
