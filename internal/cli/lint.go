package cli

import (
	"cmp"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

func newLint() *cobra.Command {
	return &cobra.Command{
		Use:   "lint FILE|DIR...",
		Short: "Say which statements are not modelled, and which abilities a file needs",
		Long: `Lint reads scenarios with no server, and names each part of a statement that the row
model lacks. Such a statement still runs on a real server. If it is modelled in part,
the rest of it is judged. A target that lacks an ability that a file needs makes that
file inconclusive.

It exits with 2 for a malformed file, and otherwise with 0.`,
		Example: "  ddlfuzz lint bug.scenario",
		Args:    arguments(1, -1),
		RunE: func(cmd *cobra.Command, args []string) error {
			files, err := loadAll(args, rundir.FindingsOf)
			if err != nil {
				return err
			}
			simulator, err := sim.New()
			if err != nil {
				return err
			}
			defer simulator.Close()
			for _, s := range files {
				lint(cmd.OutOrStdout(), s, opaque.Unwrap(simulator).Info().Abilities)
			}
			return nil
		},
	}
}

func lint(w io.Writer, s *script.Script, simulated feature.Set) {
	var statements int
	var reached [model.NotAtAll + 1]int
	readings := model.Review(s)
	var needs []string
	var seen feature.Set
	for i, op := range s.Ops {
		line := cmp.Or(op.Line, i+1)
		if op.SQL != nil {
			statements++
			reached[readings[i].Reach]++
		}
		for _, obstacle := range readings[i].Obstacles {
			reach := [...]string{model.InPart: "modelled in part", model.NotAtAll: "not modelled"}[readings[i].Reach]
			fmt.Fprintf(w, "%s:%d: %s: %s\n", s.Name, line, reach, printable.Text(obstacle))
		}
		if readings[i].Obstacles != nil {
			fmt.Fprint(w, printable.Indent(op.String()))
		}
		for _, f := range op.Needs().Minus(seen).List() {
			needs = append(needs, fmt.Sprintf("%s (line %d)", f, line))
		}
		seen = seen.Union(op.Needs())
	}
	fmt.Fprintf(w, "%s: %d of %s modelled", s.Name, reached[model.Whole], printable.Plural(statements, "statement"))
	if n := reached[model.InPart]; n > 0 {
		fmt.Fprintf(w, ", and %d in part", n)
	}
	fmt.Fprintln(w)
	fmt.Fprintf(w, "%s: needs %s\n", s.Name, cmp.Or(strings.Join(needs, ", "), "nothing"))
	if more := s.Uses().Minus(seen); !more.Empty() {
		fmt.Fprintf(w, "%s: also uses %s\n", s.Name, more)
	}
	if missing := seen.Minus(simulated); !missing.Empty() {
		fmt.Fprintf(w, "%s: the simulator lacks %s\n", s.Name, missing)
	}
}
