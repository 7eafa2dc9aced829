package cli

import (
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

func newShow() *cobra.Command {
	return &cobra.Command{
		Use:     "show FILE",
		Short:   "Print a fuzz input or a scenario file as a canonical scenario",
		Example: "  ddlfuzz show testdata/fuzz/FuzzDDLInterleave/5e1f0c3b7a9d2e44 > bug.scenario",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := loadOne(args[0])
			if err != nil {
				return err
			}
			return printScenario(cmd.OutOrStdout(), s)
		},
	}
}

// printScenario gives a file the exact text, since SQL has no escape for most control characters, and a terminal none of them.
func printScenario(w io.Writer, s *script.Script) error {
	text := s.String()
	if isTerminal(w) {
		text = printable.Text(text)
	}
	_, err := io.WriteString(w, text)
	return err
}

func newDefects() *cobra.Command {
	return &cobra.Command{
		Use:   "defects",
		Short: "List the simulator's defects",
		Long: `Defects lists the wrong mechanisms that the simulator can switch on, one a line:
the name for --target sim:NAME, what goes wrong, and the report or rule behind it.`,
		Example:           "  ddlfuzz defects",
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			for _, d := range sim.Defects() {
				fmt.Fprintf(table, "%s\t%s (%s)\n", d.Name, d.Summary, d.Source)
			}
			return table.Flush()
		},
	}
}
