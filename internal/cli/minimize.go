package cli

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/input"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/target"
)

func newMinimize() *cobra.Command {
	var targets targetFlags
	cmd := &cobra.Command{
		Use:   "minimize [flags] FILE",
		Short: "Print the smallest scenario with the same finding",
		Long: `Minimize takes lines, rows, columns and values from a scenario for as long as its
first finding keeps its signature. Ctrl-C prints the smallest so far.

Like replay, it exits with 1 for a finding. If the file passes, it prints nothing
and exits with 0.

` + targetsHelp,
		Example: "  ddlfuzz minimize --target sim:rollback-by-name long.scenario > short.scenario",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := loadOne(args[0])
			if err == nil {
				err = refuseEmpty(s)
			}
			if err != nil {
				return err
			}
			return targets.with(cmd, func(t *target.Target) error { return minimize(cmd, t, s) })
		},
	}
	targets.register(cmd)
	return cmd
}

func minimize(cmd *cobra.Command, t *target.Target, s *script.Script) error {
	fitted := input.For(t, s)
	fmt.Fprintf(cmd.ErrOrStderr(), "minimizing %s, %s, on %s\n", s.Name, operations(opaque.Unwrap(fitted)), t)
	minimized, err := replay.Minimize(cmd.Context(), t, fitted, "")
	switch {
	case errors.Is(err, replay.ErrNoFinding):
		return exitError{nothingFound, fmt.Errorf("%s passes on %s, so there is nothing to minimize", s.Name, t)}
	case err != nil:
		return exitError{inconclusive, err}
	}
	small := opaque.Unwrap(minimized)
	if err := printScenario(cmd.OutOrStdout(), small); err != nil {
		return exitError{inconclusive, err}
	}
	fmt.Fprintf(cmd.ErrOrStderr(), "%s left\n", operations(small))
	if slices.ContainsFunc(small.Ops, func(op script.Op) bool { return op.Verb == script.Expect }) {
		fmt.Fprintln(cmd.ErrOrStderr(), "The finding is an expect line's. What made that line right may be gone, so check that a sound build passes this file.")
	}
	return found
}
