package campaign

import (
	"context"

	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/search/textgen"
)

// learnFeatures switches off what the target turns out to lack.
func (c *campaign) learnFeatures(ctx context.Context) {
	lacks, err := textgen.Lacks(ctx, opaque.Unwrap(c.Target), c.info.Abilities.Minus(c.Without))
	switch {
	case ctx.Err() != nil:
	case err != nil:
		c.Log.Warn("left out, as the server lacks them or did not answer: " + lacks.String() + " (" + err.Error() + ")")
	case !lacks.Empty():
		c.Log.Info("left out, as the server lacks them: " + lacks.String())
	}
	c.Without = c.Without.Union(lacks)
}
