package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/known"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/scriptparse"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

func newKnown() *cobra.Command {
	const example = `  ddlfuzz known add ours.known ddlfuzz-out
  ddlfuzz run --known tidb,ours.known`
	var link string
	add := &cobra.Command{
		Use:   "add [flags] LIST DIR [FINDING...]",
		Short: "Add a run's findings to a list of known ones",
		Long: `Add appends the findings of the run folder DIR to the file LIST, which it makes if
need be. It adds those that are named, by name or by file, or else all that the
run did not know already. A finding that was not minimized is added only if it is
named, since it is not known what it needs.

Each becomes the record of a bug, with its scenario as the reproducer. It excuses
findings only on a build where that scenario still fails.`,
		Example: example,
		Args:    arguments(2, -1),
		RunE:    func(cmd *cobra.Command, args []string) error { return addKnown(cmd, args[0], args[1], args[2:], link) },
	}
	add.Flags().StringVar(&link, "link", "", "the `URL` of the bug report")
	cmd := &cobra.Command{Use: "known", Short: "Keep a list of findings that do not fail a run", Example: example}
	cmd.AddCommand(add)
	return needsSubcommand(cmd)
}

func addKnown(cmd *cobra.Command, list, dir string, names []string, link string) error {
	run, err := rundir.Load(dir)
	if err != nil {
		return err
	}
	var chosen []*rundir.Finding
	for _, name := range names {
		i := slices.IndexFunc(run.Findings, func(f *rundir.Finding) bool { return f.Name == rundir.NameOf(name) })
		if i < 0 {
			return fmt.Errorf("%s has no finding %s; the names are those of the files in %s", dir, name, rundir.FindingsOf(dir))
		}
		chosen = append(chosen, run.Findings[i])
	}
	for _, f := range run.Findings {
		switch {
		case len(names) > 0 || f.Known != nil && f.Status != rundir.Untriaged:
		case f.Status == rundir.Minimized:
			chosen = append(chosen, f)
		default:
			fmt.Fprintf(cmd.ErrOrStderr(), "left out %s (%s); name it to add it\n", f.Name, f.Repeatability())
		}
	}
	var entries known.List
	for _, f := range chosen {
		entries = append(entries, recordOf(f, link)...)
	}
	added, err := known.Append(list, entries)
	if err != nil {
		return err
	}
	fmt.Fprintf(cmd.OutOrStdout(), "added %s for %s to %s\n", printable.Plural(added, "signature"), printable.Plural(len(chosen), "finding"), list)
	if link != "" && added < len(entries) {
		fmt.Fprintf(cmd.ErrOrStderr(), "a finding that was listed already keeps its record; write its \"link:\" line in %s yourself\n", list)
	}
	return nil
}

// recordOf returns the entries of a record for f. A finding that was not minimized gets
// no reproducer: one that might pass would have the bug taken for fixed.
func recordOf(f *rundir.Finding, link string) (entries known.List) {
	bug := &known.Bug{Name: f.Name, Title: f.Title, Link: link}
	if f.Status == rundir.Minimized {
		bug.Reproducers = append(bug.Reproducers, f.Scenario)
	}
	for _, form := range f.Forms() {
		entries = append(entries, known.Entry{Bug: bug, Signature: form.Signature, Needs: form.Features})
		// A variant with a cause of its own may be all that is left of the bug on some build.
		if s, err := scriptparse.File(f.Name, []byte(form.Scenario)); err == nil && len(s.Ops) > 0 && !form.Cause.Includes(f.Cause) {
			bug.Reproducers = append(bug.Reproducers, s)
		}
	}
	return entries
}
