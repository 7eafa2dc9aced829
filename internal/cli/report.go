package cli

import (
	"cmp"
	"fmt"
	"io"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/report"
)

// openFolder opens a run folder in which each finding gets a bug report, a regression test and reproducers.
func openFolder(dir string) (*rundir.Folder, error) {
	folder, err := rundir.Open(dir)
	if err != nil {
		return nil, err
	}
	folder.Attachments = []rundir.Attachment{
		{Suffix: ".md", Write: report.Markdown}, {Suffix: "_test.go", Write: report.GoTest},
		{Suffix: report.SQLSuffix, Write: report.SQL}, {Suffix: report.ProgramSuffix, Write: report.Program},
		{Suffix: report.TestkitSuffix, Write: report.Testkit},
	}
	return folder, nil
}

func newReport() *cobra.Command {
	var out string
	cmd := &cobra.Command{
		Use:   "report [flags] DIR",
		Short: "Write a run's findings and figures as one HTML file",
		Long: `Report writes DIR/report.html, which works offline, and prints its path. The run
may still be going on. It also writes each finding's Markdown bug report, Go
regression test and reproducers, where they are missing.`,
		Example:           "  ddlfuzz report ddlfuzz-out",
		Args:              arguments(1, 1),
		ValidArgsFunction: completeFolder,
		RunE: func(cmd *cobra.Command, args []string) error {
			path := cmp.Or(out, filepath.Join(args[0], rundir.ReportFile))
			if err := writeReport(args[0], path); err != nil {
				return err
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), path)
			return err
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "write this `file` instead")
	return cmd
}

func completeFolder(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

func writeReport(dir, path string) error {
	run, err := rundir.Load(dir)
	if err != nil {
		return err
	}
	if err := rundir.WriteFile(path, func(w io.Writer) error { return report.HTML(w, run) }); err != nil {
		return err
	}
	folder, err := openFolder(dir)
	if err != nil {
		return nil //nolint:nilerr // a folder that is in use, or read-only, still has its report
	}
	defer folder.Close()
	return folder.WriteMissing()
}
