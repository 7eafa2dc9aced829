package cli

import (
	"errors"
	"fmt"
	"io/fs"

	"github.com/spf13/cobra"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/attach"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

func newAttach(source fs.FS) *cobra.Command {
	return &cobra.Command{
		Use:   "attach DIR",
		Short: "Prepare a TiDB checkout for fuzzing in one process",
		Long: `Attach reads the TiDB checkout in DIR and writes the folder ` + attach.Folder + ` there, which
git ignores. It changes no other file, and fetches and builds nothing. It prints
the command that builds ddlfuzz with that TiDB linked in, and how to run it.

Run it again after you edit the checkout. Findings and saved inputs stay.`,
		Example: "  ddlfuzz attach ~/src/tidb",
		Args:    arguments(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if source == nil {
				return errors.New("this program is a checkout's own; attach with the plain ddlfuzz command")
			}
			result, err := attach.Attach(args[0], source)
			if err != nil {
				return err
			}
			for _, warning := range result.Warnings {
				fmt.Fprintln(cmd.ErrOrStderr(), "ddlfuzz: warning:", warning)
			}
			fmt.Fprintf(cmd.OutOrStdout(), `# Build ddlfuzz with this TiDB, and start Go's fuzzer:
cd %s &&
  %s &&
  cd %s && ./ddlfuzz -test.run '^$' -test.fuzz FuzzDDL -test.fuzzcachedir fuzzcache

# The same program takes the commands of ddlfuzz:
#   ./ddlfuzz run --duration 10m --known tidb
#   ./ddlfuzz run --duration 10m --known tidb --target attached:nodes=2 --out two-nodes
#   ./ddlfuzz replay FILE
`, printable.ShellWord(result.Dir), result.Build, attach.Folder)
			return nil
		},
	}
}
