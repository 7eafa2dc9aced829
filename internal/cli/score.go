package cli

import (
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/ddlfuzz/ddlfuzz/internal/simcheck/score"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

func newScore() *cobra.Command {
	var config score.Config
	var asJSON, groupingOnly bool
	var campaignLength int64
	cmd := &cobra.Command{
		Use:   "score [flags] [DEFECT...]",
		Short: "Print the mutation score: how soon each of the simulator's defects is found",
		Long: `Score searches for each defect, or for those that are named, from an empty corpus on
one core. It prints the median scenarios and seconds to find it, with guidance and
without. It exits with 3 if the guided search missed a defect.

With no defect named, or with --grouping, it also runs a campaign for each seed with
all of the defects on, and prints how many findings it lists for each defect that it
met, and which defects lie hidden in another's group.`,
		Example: `  ddlfuzz bench score
  ddlfuzz bench score --seeds 3 rollback-by-name
  ddlfuzz bench score --seeds 3 --grouping`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if config.Seeds < 1 || config.Limit < 1 || campaignLength < 1 {
				return usageError(cmd, errors.New("--seeds, --scenarios and --campaign must be at least 1"))
			}
			config.Defects = args
			if len(args) > 0 && !groupingOnly {
				campaignLength = 0
			}
			return measureScore(cmd, config, !groupingOnly, campaignLength, asJSON)
		},
	}
	cmd.Flags().IntVar(&config.Seeds, "seeds", 5, "take the median of `N` searches")
	cmd.Flags().IntVar(&config.Limit, "scenarios", 50_000, "give a search up after `N` scenarios")
	cmd.Flags().BoolVar(&groupingOnly, "grouping", false, "score only the grouping of findings")
	cmd.Flags().Int64Var(&campaignLength, "campaign", 2000, "score the grouping on campaigns of `N` scenarios")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the table as one line of JSON")
	return cmd
}

// scoreLine is what score --json prints. Fields are only ever added.
type scoreLine struct {
	Defects  score.Table   `json:"defects,omitempty"`
	Gain     float64       `json:"gain,omitempty"`
	Grouping *groupingLine `json:"grouping,omitempty"`
}

type groupingLine struct {
	FindingsPerDefect float64         `json:"findings_per_defect"`
	HiddenShare       float64         `json:"hidden_share"`
	Campaigns         score.Groupings `json:"campaigns"`
}

func measureScore(cmd *cobra.Command, config score.Config, search bool, campaignLength int64, asJSON bool) error {
	code := nothingFound
	config.Progress = func(row score.Row) {
		outcome := "found"
		if !row.Guided.Found {
			outcome, code = "not found", inconclusive
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s in %s\n", row.Defect, outcome, printable.Plural(row.Guided.Scenarios, "scenario"))
	}
	var line scoreLine
	var err error
	if search {
		line.Defects, err = score.Measure(cmd.Context(), config)
		line.Gain = rounded(line.Defects.Gain())
	}
	if campaignLength > 0 && err == nil {
		var campaigns score.Groupings
		campaigns, err = score.MeasureGrouping(cmd.Context(), config, campaignLength)
		perDefect, hidden := campaigns.Totals()
		line.Grouping = &groupingLine{rounded(perDefect), rounded(hidden), campaigns}
	}
	switch {
	case cmd.Context().Err() != nil:
		return exitError{inconclusive, errors.New("interrupted")}
	case err != nil:
		return err
	case asJSON:
		err = printJSON(cmd.OutOrStdout(), line)
	default:
		err = line.write(cmd.OutOrStdout())
	}
	if err != nil {
		return err
	}
	return code
}

func (l scoreLine) write(w io.Writer) error {
	if l.Defects != nil {
		if err := l.Defects.Write(w); err != nil || l.Grouping == nil {
			return err
		}
		fmt.Fprintln(w)
	}
	return l.Grouping.Campaigns.Write(w)
}
