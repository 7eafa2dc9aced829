package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/baseline"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/textgen"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/target"
)

// compares reports whether there are two targets, of which the first is the baseline.
func (c *replayCommand) compares() bool { return len(c.targets.all()) == 2 }

// lacksAmong returns the files' features that t lacks. One that could not be tried counts too, so that no pass is trusted for it.
func lacksAmong(ctx context.Context, t *target.Target, files []*script.Script) feature.Set {
	var used feature.Set
	for _, s := range files {
		used = used.Union(s.Uses())
	}
	d := opaque.Unwrap(t)
	lacks, _ := textgen.Lacks(ctx, d, d.Info().Abilities.Intersect(used.With(feature.RawSQL)))
	return lacks
}

// printChanges names the files on which the two targets differ, and ends with the counts that a campaign gives.
func (c *replayCommand) printChanges(w io.Writer, files []*script.Script, onBaseline, onTarget []*runs) {
	var counts baseline.Counts
	fmt.Fprintln(w)
	for i, s := range files {
		comparison := baseline.Compare(onBaseline[i].each, onTarget[i].each)
		if counts.Add(comparison); !comparison.Is(baseline.Older, baseline.Passes) {
			fmt.Fprintf(w, "%s: %s: %s\n", comparison.Verdict, s.Name, printable.Line(comparison.Explain()))
		}
	}
	if c.count == 1 && counts.Regressions+counts.Fixed > 0 {
		fmt.Fprintln(w, "One run of each can mislead; --count 10 confirms it.")
	}
	fmt.Fprintf(w, "Against the baseline, %s: %s.\n", publicName(c.targets.all()[0]), counts)
}
