package cli

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ddlfuzz/ddlfuzz/internal/repro"
	"github.com/ddlfuzz/ddlfuzz/internal/repro/testkit"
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
		Long: `Export runs a scenario on the target, and prints its steps with assertions of the
right behaviour, which fail with the bug and pass without it.

` + targetsHelp,
		Example: "  ddlfuzz export --as sql --target tidb-bin:./tidb-server bug.scenario",
		Args:    arguments(1, 1),
		RunE:    c.run,
	}
	c.targets.register(cmd)
	cmd.Flags().StringVar(&c.form, "as", "sql", "the `form`: sql, go or testkit")
	_ = cmd.RegisterFlagCompletionFunc("as", cobra.FixedCompletions(slices.Sorted(maps.Keys(exportForms())), cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

func (c *exportCommand) run(cmd *cobra.Command, args []string) error {
	if exportForms()[c.form] == nil {
		return usageError(cmd, fmt.Errorf("--as takes %s, not %q", strings.Join(slices.Sorted(maps.Keys(exportForms())), ", "), c.form))
	}
	s, err := loadOne(args[0])
	if err == nil {
		err = refuseEmpty(s)
	}
	if err != nil {
		return err
	}
	return c.targets.with(cmd, func(t *target.Target) error { return c.observed(cmd, t, s) })
}

// observed exports a run of s on t.
func (c *exportCommand) observed(cmd *cobra.Command, t *target.Target, s *script.Script) error {
	result := replay.Run(cmd.Context(), t, input.For(t, s))
	if result.Verdict == replay.Inconclusive {
		return exitError{inconclusive, errors.New(s.Name + " is inconclusive on " + t.String() + ": " + result.Reason)}
	}
	r, err := repro.Of(s, opaque.Unwrap(result.History), result.Findings)
	if err != nil {
		return exitError{inconclusive, err}
	}
	return c.print(cmd.OutOrStdout(), r)
}

func (c *exportCommand) print(w io.Writer, r *repro.Reproducer) error {
	text, err := exportForms()[c.form](r)
	if err != nil {
		return exitError{inconclusive, fmt.Errorf("this scenario cannot be written as %s: %w", c.form, err)}
	}
	if isTerminal(w) {
		text = printable.Text(text)
	}
	_, err = io.WriteString(w, text)
	return err
}
