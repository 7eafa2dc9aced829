package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ddlfuzz/ddlfuzz/internal/report/repro"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro/testkit"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/input"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/target"
)

// exportForms holds what writes each form of reproducer, by its name after --as.
func exportForms() map[string]func(*repro.Reproducer) (string, error) {
	return map[string]func(*repro.Reproducer) (string, error){
		"testkit": testkit.Test,
	}
}

type exportCommand struct {
	targets targetFlags
	form    string
}

func newExport() *cobra.Command {
	var c exportCommand
	cmd := &cobra.Command{
		Use:   "export [flags] FILE",
		Short: "Print a scenario as a reproducer for TiDB that needs no ddlfuzz",
		Long: `Export runs a scenario on the target, and prints it with assertions of the right
behaviour, which fail with the bug and pass without it. The forms are:
  sql      numbered steps for a few mysql prompts
  go       the same steps as a program that needs only the MySQL driver
  testkit  a test for TiDB's own tree

On TiDB it runs the steps before it prints them. If the scenario passes, they assert
what it gave. With no target, they assert its expect lines and that the indexes are sound.

It exits with 3 if the scenario cannot be written in that form, or if the steps did not
do what the scenario did.

` + targetsHelp,
		Example: `  ddlfuzz export --as sql --target tidb-bin:./tidb-server bug.scenario
  ddlfuzz export --as go --target tidb-bin:./tidb-server bug.scenario > main.go`,
		Args: arguments(1, 1),
		RunE: c.run,
	}
	c.targets.register(cmd)
	cmd.Flags().StringVar(&c.form, "as", "sql", "the `form`: sql, go or testkit")
	_ = cmd.RegisterFlagCompletionFunc("as", cobra.FixedCompletions(formNames(), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func formNames() []string {
	return append(slices.Sorted(maps.Keys(plainForms())), slices.Sorted(maps.Keys(exportForms()))...)
}

func (c *exportCommand) run(cmd *cobra.Command, args []string) error {
	if !slices.Contains(formNames(), c.form) {
		return usageError(cmd, fmt.Errorf("--as takes one of %s; not %q", strings.Join(formNames(), ", "), c.form))
	}
	s, err := loadOne(args[0])
	if err == nil {
		err = refuseEmpty(s)
	}
	if err != nil {
		return err
	}
	return c.targets.with(cmd, func(t *target.Target) error {
		if err := c.export(cmd, t, s); err != nil {
			return exitError{inconclusive, fmt.Errorf("%s: %w", s.Name, err)}
		}
		return nil
	})
}

func (c *exportCommand) export(cmd *cobra.Command, t *target.Target, s *script.Script) error {
	r, err := c.describe(cmd, t, s)
	if err != nil {
		return err
	}
	write, other := exportForms()[c.form]
	if !other {
		return c.exportPlain(cmd, t, s, r)
	}
	text, err := write(r)
	if err != nil {
		return c.unwritable(err)
	}
	return printExport(cmd.OutOrStdout(), text)
}

// describe runs s on t. With no target named, what the simulator cannot run is predicted.
func (c *exportCommand) describe(cmd *cobra.Command, t *target.Target, s *script.Script) (*repro.Reproducer, error) {
	result := replay.Run(cmd.Context(), t, input.For(t, s))
	switch {
	case result.Verdict != replay.Inconclusive:
		return repro.Of(s, opaque.Unwrap(result.History), result.Findings)
	case !c.targets.named():
		return repro.Predict(cmd.Context(), s)
	}
	return nil, errors.New("inconclusive on " + t.String() + ": " + result.Reason)
}

func (c *exportCommand) unwritable(why error) error {
	return fmt.Errorf("it cannot be written as %s: %w", c.form, why)
}

// printExport gives a file the exact text, and a terminal no control characters.
func printExport(w io.Writer, text string) error {
	if isTerminal(w) {
		text = printable.Text(text)
	}
	_, err := io.WriteString(w, text)
	return err
}
