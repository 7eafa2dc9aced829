package campaign

import (
	"context"
	"fmt"

	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/search/textgen"
)

// learnFeatures switches off what the target turns out to lack, and refuses a search that this leaves too little for.
func (c *campaign) learnFeatures(ctx context.Context) error {
	c.Without = c.Without.WithDependants()
	if c.Source != nil {
		return nil
	}
	lacks, err := textgen.Lacks(ctx, opaque.Unwrap(c.Target), c.info.Abilities.Minus(c.Without))
	switch {
	case ctx.Err() != nil:
	case err != nil:
		c.Log.Warn("left out, as the server lacks them or did not answer: " + lacks.String() + " (" + err.Error() + ")")
	case !lacks.Empty():
		c.Log.Info("left out, as the server lacks them: " + lacks.String())
	}
	if c.Without = c.Without.Union(lacks).WithDependants(); err != nil && !c.Focus.Intersect(c.Without).Empty() {
		return fmt.Errorf("learning whether the server has the focus: %w", err)
	}
	return c.checkSearch()
}
