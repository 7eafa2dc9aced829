package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ddlfuzz/ddlfuzz/internal/simcheck/score"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

func newScore() *cobra.Command {
	var config score.Config
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "score [flags] [DEFECT...]",
		Short: "Print the mutation score: how soon each of the simulator's defects is found",
		Long: `Score searches for each defect, or for those that are named, from an empty corpus on
one core. It prints the median scenarios and seconds to find it, with guidance and
without. It exits with 3 if the guided search missed a defect.`,
		Example: `  ddlfuzz bench score
  ddlfuzz bench score --seeds 3 rollback-by-name`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			if config.Seeds < 1 || config.Limit < 1 {
				return usageError(cmd, errors.New("--seeds and --scenarios must be at least 1"))
			}
			config.Defects = args
			return measureScore(cmd, config, asJSON)
		},
	}
	cmd.Flags().IntVar(&config.Seeds, "seeds", 5, "take the median of `N` searches")
	cmd.Flags().IntVar(&config.Limit, "scenarios", 50_000, "give a search up after `N` scenarios")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the table as one line of JSON")
	return cmd
}

func measureScore(cmd *cobra.Command, config score.Config, asJSON bool) error {
	code := nothingFound
	config.Progress = func(row score.Row) {
		outcome := "found"
		if !row.Guided.Found {
			outcome, code = "not found", inconclusive
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s in %s\n", row.Defect, outcome, printable.Plural(row.Guided.Scenarios, "scenario"))
	}
	table, err := score.Measure(cmd.Context(), config)
	switch {
	case cmd.Context().Err() != nil:
		return exitError{inconclusive, errors.New("interrupted")}
	case err != nil:
		return err
	case asJSON:
		err = printJSON(cmd.OutOrStdout(), struct {
			Defects score.Table `json:"defects"`
			Gain    float64     `json:"gain"`
		}{table, rounded(table.Gain())})
	default:
		err = table.Write(cmd.OutOrStdout())
	}
	if err != nil {
		return err
	}
	return code
}
