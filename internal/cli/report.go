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
	folder.Attachments = report.Attachments()
	return folder, nil
}

func newReport() *cobra.Command {
	var out string
	var markdown bool
	cmd := &cobra.Command{
		Use:   "report [flags] DIR",
		Short: "Write a run's findings and figures as one HTML file",
		Long: `Report writes DIR/report.html, which works offline, and prints its path. The run
may still be going on. It also writes each finding's Markdown bug report, Go
regression test and reproducers, where they are missing.

With --markdown, it only prints a short summary, for a CI job or a pull request.`,
		Example: `  ddlfuzz report ddlfuzz-out
  ddlfuzz report --markdown ddlfuzz-out > summary.md`,
		Args:              arguments(1, 1),
		ValidArgsFunction: completeFolder,
		RunE: func(cmd *cobra.Command, args []string) error {
			if markdown {
				return writeDigest(cmd.OutOrStdout(), args[0], out)
			}
			path := cmp.Or(out, filepath.Join(args[0], rundir.ReportFile))
			if err := writeReport(args[0], path); err != nil {
				return err
			}
			_, err := fmt.Fprintln(cmd.OutOrStdout(), path)
			return err
		},
	}
	cmd.Flags().StringVar(&out, "out", "", "write this `file` instead")
	cmd.Flags().BoolVar(&markdown, "markdown", false, "print a summary in Markdown, and write no page")
	return cmd
}

func completeFolder(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveFilterDirs
}

// writeDigest writes the summary in Markdown to path, or to w if that is empty.
func writeDigest(w io.Writer, dir, path string) error {
	run, err := rundir.Load(dir)
	if err != nil {
		return err
	}
	if path == "" {
		return report.Digest(w, run)
	}
	return rundir.WriteFile(path, func(w io.Writer) error { return report.Digest(w, run) })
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
