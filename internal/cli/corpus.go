package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/corpusdir"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/target"
)

func newCorpus() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "corpus",
		Short: "Keep a corpus: add to it, merge several, prune it",
		Long: `A corpus is a folder of scenario files, each named after the hash of its operations.
A run folder has one inside it, and may be named wherever a corpus is.`,
		Example: `  ddlfuzz corpus add corpus bug.scenario
  ddlfuzz corpus merge all shard-0 shard-1
  ddlfuzz corpus prune ddlfuzz-out`,
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "add DIR FILE|DIR...",
		Short: "Add scenario files and fuzz inputs to the corpus DIR",
		Long: `Add stores each file as a canonical scenario, unless DIR has it. If DIR is a run
folder, its next run tries them first. If any file is bad, nothing is added.`,
		Example: "  ddlfuzz corpus add corpus bug.scenario testdata/fuzz/FuzzDDLInterleave",
		Args:    arguments(2, -1),
		RunE:    addToCorpus,
	}, &cobra.Command{
		Use:   "merge DEST SRC...",
		Short: "Join run folders or corpora into DEST",
		Long: `Merge joins the corpora and the figures of runs on one target, and groups their
findings as one run would. DEST is made if need be, and the others are only read.
It exits with 0 whatever the findings are.`,
		Example:           "  ddlfuzz corpus merge all shard-0 shard-1 shard-2 shard-3",
		Args:              arguments(2, -1),
		ValidArgsFunction: completeFolder,
		RunE:              mergeCorpora,
	}, newPrune())
	return needsSubcommand(cmd)
}

func addToCorpus(cmd *cobra.Command, args []string) error {
	if info, err := os.Stat(args[0]); err == nil && !info.IsDir() {
		return usageError(cmd, fmt.Errorf("%s is a file; the corpus's folder comes first", args[0]))
	}
	files, err := loadAll(args[1:], corpusOfRun)
	if err != nil {
		return err
	}
	corpus, added := rundir.CorpusOf(args[0]), 0
	for _, s := range files {
		_, isNew, err := corpus.Put(s)
		if err != nil {
			return exitError{inconclusive, err}
		}
		if isNew {
			added++
		}
	}
	fmt.Fprintf(cmd.OutOrStdout(), "added %s to %s, which had the other %d\n", printable.Plural(added, "scenario"), corpus, len(files)-added)
	return nil
}

func mergeCorpora(cmd *cobra.Command, args []string) error {
	dest, sources := args[0], args[1:]
	if err := checkSources(sources); err != nil {
		return err
	}
	var run *rundir.Run
	if slices.ContainsFunc(args, rundir.Is) {
		folder, err := openFolder(dest)
		if err != nil {
			return err
		}
		defer folder.Close()
		if keys, _ := corpusdir.Dir(dest).Keys(); folder.Run == nil && len(keys) > 0 {
			return fmt.Errorf("%s is a plain corpus, which cannot hold findings; merge into a new folder, or use ddlfuzz corpus add", dest)
		}
		if err := campaign.Merge(folder, slices.DeleteFunc(slices.Clone(sources), isPlain)...); err != nil {
			return err
		}
		run = folder.Run
	}
	corpus := rundir.CorpusOf(dest)
	for _, src := range sources {
		if !isPlain(src) {
			continue
		}
		if _, err := corpus.Join(corpusdir.Dir(src)); err != nil {
			return err
		}
	}
	keys, err := corpus.Keys()
	fmt.Fprintf(cmd.OutOrStdout(), "%s holds %s\n", corpus, printable.Plural(len(keys), "scenario"))
	if run != nil {
		for _, f := range run.Findings {
			printFinding(cmd.OutOrStdout(), f, dest, false)
		}
		fmt.Fprintf(cmd.OutOrStdout(), "\n%s from %s on %s\n", printable.Plural(len(run.Findings), "finding"), printable.Plural(run.Scenarios, "scenario"), run.Describe())
	}
	return err
}

func isPlain(dir string) bool { return !rundir.Is(dir) }

// checkSources refuses a folder that would add nothing in silence, such as that of a shard that never ran.
func checkSources(sources []string) error {
	var errs []error
	for _, src := range sources {
		if keys, _ := corpusdir.Dir(src).Keys(); isPlain(src) && len(keys) == 0 {
			errs = append(errs, fmt.Errorf("%s is neither a run folder nor a folder of %s files", src, corpusdir.Ext))
		}
	}
	return errors.Join(errs...)
}

func newPrune() *cobra.Command {
	var targets targetFlags
	cmd := &cobra.Command{
		Use:   "prune [flags] DIR",
		Short: "Remove the scenarios of a corpus that add no coverage",
		Long: `Prune removes each scenario whose coverage the others have between them. A run
folder knows the coverage of its corpus, and needs no target. A plain corpus is
run on the target first.

It keeps a scenario that gives a finding or that the target cannot run, and any
file that is not named after its hash.`,
		Example: `  ddlfuzz corpus prune ddlfuzz-out
  ddlfuzz corpus prune --target sim corpus`,
		Args:              arguments(1, 1),
		ValidArgsFunction: completeFolder,
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := args[0]
			if err := checkSources(args); err != nil {
				return err
			}
			if isPlain(dir) {
				return targets.with(cmd, func(t *target.Target) error { return pruneByRunning(cmd, t, corpusdir.Dir(dir)) })
			}
			if len(targets.specs) > 0 {
				return usageError(cmd, fmt.Errorf("a run folder is pruned by the coverage that it recorded; to measure it again on a target, name %s", rundir.CorpusOf(dir)))
			}
			return pruneRun(cmd, dir)
		},
	}
	targets.register(cmd)
	return cmd
}

func pruneRun(cmd *cobra.Command, dir string) error {
	folder, err := rundir.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	entries, _, err := rundir.Coverage(dir)
	if err != nil {
		return err
	}
	return prune(cmd, folder.Corpus(), entries)
}

func pruneByRunning(cmd *cobra.Command, t *target.Target, corpus corpusdir.Dir) error {
	entries, err := campaign.Measure(cmd.Context(), t, corpus)
	if cmd.Context().Err() != nil {
		return exitError{inconclusive, errors.New("interrupted; nothing was removed")}
	}
	if err != nil {
		return err
	}
	return prune(cmd, corpus, entries)
}

func prune(cmd *cobra.Command, corpus corpusdir.Dir, entries []corpusdir.Entry) error {
	redundant := corpusdir.Redundant(entries)
	for _, key := range redundant {
		if err := corpus.Remove(key); err != nil {
			return exitError{inconclusive, err}
		}
	}
	left, err := corpus.Keys()
	fmt.Fprintf(cmd.OutOrStdout(), "removed %s from %s, and kept %d\n", printable.Plural(len(redundant), "scenario"), corpus, len(left))
	return err
}
