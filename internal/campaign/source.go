package campaign

import (
	"context"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/replay"
)

// Source writes a campaign's scenarios in place of the generators. It is safe for concurrent use.
type Source interface {
	// Next may try things on d first.
	Next(ctx context.Context, d driver.Driver) (*script.Script, error)
	// Observe is told of each scenario that has run. The record is nil if the run was inconclusive.
	Observe(s *script.Script, record *trace.Trace)
	// Gap says why the lack of a finding would prove nothing, or returns "".
	Gap() string
}

// generate returns the next scenario. If there is none, it counts one as inconclusive and returns nil.
func (c *campaign) generate(ctx context.Context) *script.Script {
	if c.Source == nil {
		return c.guide.Next()
	}
	limited, cancel := context.WithTimeout(ctx, runLimit)
	defer cancel()
	s, err := c.Source.Next(limited, c.outage.Retrying(opaque.Unwrap(c.Target), nil))
	if err != nil && ctx.Err() == nil {
		c.countInconclusive(&script.Script{}, true, err.Error())
	}
	return s
}

func (c *campaign) tellSource(s *script.Script, result replay.Result) {
	switch {
	case c.Source == nil:
	case result.Verdict == replay.Inconclusive:
		c.Source.Observe(s, nil)
	default:
		c.Source.Observe(s, opaque.Unwrap(result.History))
	}
}
