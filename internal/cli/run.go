package cli

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/known"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/target"
)

type runCommand struct {
	targets  targetFlags
	schema   schemaFlags
	config   campaign.Config
	out      string
	known    []string
	corpora  []string
	features featureFlags
	baseline baselineFlag
	shard    string
	json     bool
}

func newRun() *cobra.Command {
	var c runCommand
	cmd := &cobra.Command{
		Use:   "run [flags]",
		Short: "Fuzz a target, and triage what fails",
		Long: `Run generates scenarios, runs them on the target, and keeps going after a finding.
It runs each finding again, minimizes it, measures how often it repeats, and
groups those that look like one bug. With no --duration or --scenarios, it runs
until Ctrl-C.

All that it learns goes in the --out folder, and the same command resumes from there.
If it ends with findings still untriaged, --triage-only finishes them.

With --focus, each scenario has one of the named kinds of job, and one of the other
named features, in its middle. "ddlfuzz features" lists the names.

With --schema it tests your own tables. With --migration too, it walks each of your
statements through each phase, searches at random, and with no budget then ends.

It exits with 1 for a finding that is not in the --known list, and with 3 if it
reached nothing or most scenarios were inconclusive. With --baseline, it exits
with 1 only for a regression, and with 3 if it cannot tell whether a finding is one.

` + targetsHelp,
		Example: `  ddlfuzz run --target sim:rollback-by-name --stop-on-first
  ddlfuzz run --target tidb-bin:./tidb-server --duration 8h --known tidb
  ddlfuzz run --target tidb-bin:./tidb-server --duration 10m --focus modify-column
  ddlfuzz run --target tidb-bin:./tidb-server --schema dump.sql --migration up.sql
  ddlfuzz run --target tidb-bin:./new/tidb-server --baseline tidb-bin:./old/tidb-server --duration 10m
  ddlfuzz run --duration 10m --shard 0/4 --out shard-0 --json`,
		Args:              noStrayFeature,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              c.run,
	}
	c.targets.register(cmd)
	c.targets.registerSize(cmd)
	c.schema.register(cmd)
	c.features.register(cmd)
	c.baseline.register(cmd)
	flags := cmd.Flags()
	flags.DurationVar(&c.config.Duration, "duration", 0, "stop after this `time`, such as 90s or 8h")
	flags.Int64Var(&c.config.Scenarios, "scenarios", 0, "stop after `N` scenarios")
	flags.Uint64Var(&c.config.Seed, "seed", 0, "the generator's `seed`; on the simulator it decides the whole run (default: random)")
	flags.StringVar(&c.out, "out", "ddlfuzz-out", "the run `folder`")
	flags.BoolVar(&c.config.NoSeeds, "no-seeds", false, "start from nothing, without the embedded corpus")
	flags.StringArrayVar(&c.corpora, "corpus", nil, "first run the scenarios in this `folder`, or the corpus of this run folder")
	flags.StringArrayVar(&c.known, "known", nil, "count the findings listed in this `file`, but do not fail for them; \"tidb\" is the built-in list")
	flags.BoolVar(&c.config.StopOnFirst, "stop-on-first", false, "stop at the first finding that is not known, once it is triaged")
	flags.BoolVar(&c.config.TriageOnly, "triage-only", false, "run no new scenario, and finish the triage of the run folder; --duration bounds that")
	flags.StringVar(&c.shard, "shard", "", "be worker `I/N` of N that share nothing; I counts from 0")
	flags.BoolVar(&c.json, "json", false, "print the summary as one line of JSON")
	_ = cmd.MarkFlagDirname("out")
	_ = cmd.MarkFlagDirname("corpus")
	return cmd
}

// configure checks the flags and reads the files that they name, before anything is started or written.
func (c *runCommand) configure(cmd *cobra.Command) (err error) {
	given := cmd.Flags().Changed
	switch {
	case given("duration") && c.config.Duration <= 0:
		return usageError(cmd, errors.New("--duration must be above zero; leave it out to run until Ctrl-C"))
	case given("scenarios") && c.config.Scenarios <= 0:
		return usageError(cmd, errors.New("--scenarios must be above zero; leave it out to run until Ctrl-C"))
	case c.out == "":
		return usageError(cmd, errors.New("--out is empty"))
	case given("shard"):
		if c.config.Shard, c.config.Shards, err = parseShard(c.shard); err != nil {
			return usageError(cmd, err)
		}
	}
	if c.config.Focus, c.config.Without, err = campaign.ReadFeatures(c.features.focus, c.features.without); err != nil {
		return usageError(cmd, err)
	}
	if err := c.baseline.configure(cmd); err != nil {
		return err
	}
	if c.config.TriageOnly && !rundir.Is(c.out) {
		return usageError(cmd, fmt.Errorf("%s is not a run folder; name one with --out", c.out))
	}
	if !given("seed") {
		c.config.Seed = uint64(rand.Uint32())
	}
	if err := c.schema.read(cmd, &c.config); err != nil {
		return err
	}
	if c.config.Known, err = known.Load(cmp.Or(strings.Join(c.known, ","), os.Getenv("DDLFUZZ_KNOWN"))); err != nil {
		return err
	}
	c.config.Inputs, err = loadAll(c.corpora, corpusOfRun)
	spec := c.targets.all()[0]
	c.config.TargetName, c.config.Build, c.config.Lanes = publicName(spec), fingerprint(spec), c.targets.Lanes
	return err
}

// parseShard takes N/N for 0/N, so that shards may be numbered from 1 as well.
func parseShard(text string) (shard, shards int, err error) {
	i, n, _ := strings.Cut(text, "/")
	shard, errI := strconv.Atoi(i)
	shards, errN := strconv.Atoi(n)
	if errI != nil || errN != nil || shards < 1 || shard < 0 || shard > shards {
		return 0, 0, fmt.Errorf("--shard %q is not I/N with I from 0 to N-1, such as 0/4", text)
	}
	return shard % shards, shards, nil
}

func (c *runCommand) run(cmd *cobra.Command, _ []string) error {
	if err := c.configure(cmd); err != nil {
		return err
	}
	c.targets.leftovers, c.targets.outage = filepath.Join(c.out, "leftovers"), 0
	return c.targets.with(cmd, func(t *target.Target) error {
		if err := c.schema.prepare(cmd, t, c); err != nil {
			return err
		}
		return c.baseline.with(cmd, c.targets, func(b *campaign.Baseline) error {
			c.config.Baseline = b
			return c.runOn(cmd, t)
		})
	})
}

func (c *runCommand) runOn(cmd *cobra.Command, t *target.Target) error {
	folder, err := openFolder(c.out)
	if err != nil {
		return err
	}
	defer folder.Close()
	outcome, err := c.fuzz(cmd, t, folder)
	if errors.Is(err, campaign.ErrNothingToTriage) || errors.As(err, new(campaign.ConfigError)) {
		return err
	} else if outcome == nil {
		return exitError{inconclusive, err}
	}
	return c.printOutcome(cmd, outcome, err)
}

func (c *runCommand) fuzz(cmd *cobra.Command, t *target.Target, folder *rundir.Folder) (*campaign.Outcome, error) {
	info := opaque.Unwrap(t).Info()
	if info.Deterministic && cmd.Flags().Changed("seed") {
		// Lanes race each other, and whoever gives a seed wants the same run again.
		c.config.Lanes = cmp.Or(c.config.Lanes, 1)
	}
	update, stop := showProgress(c.targets.notices, cmd.ErrOrStderr(), !c.config.TriageOnly && (c.config.Duration > 0 || c.config.Scenarios > 0))
	defer stop()
	c.config.Target, c.config.Log, c.config.Progress = t, slog.New(c.targets.notices), update
	if lanes := printable.Plural(max(cmp.Or(c.config.Lanes, info.Lanes), 1), "lane"); c.config.TriageOnly {
		c.config.Log.Info(fmt.Sprintf("triaging %s on %s, in %s", c.out, t, lanes))
	} else {
		c.config.Log.Info(fmt.Sprintf("fuzzing %s %s, in %s, with seed %d, into %s", t, c.budget(), lanes, c.config.Seed, c.out))
	}
	if !c.config.Focus.Empty() && !c.config.TriageOnly {
		c.config.Log.Info("focus: " + c.config.Focus.String())
	}
	if b := c.config.Baseline; b != nil {
		c.config.Log.Info(fmt.Sprintf("baseline: %s", b.Target))
	}
	if !info.Withheld.Empty() {
		c.config.Log.Info("left out without --disruptive: " + info.Withheld.String())
	}
	return campaign.Run(cmd.Context(), folder, c.config)
}

func (c *runCommand) budget() string {
	var limits []string
	if c.config.Duration > 0 {
		limits = append(limits, "for "+c.config.Duration.String())
	}
	if c.config.Scenarios > 0 {
		limits = append(limits, "for "+printable.Plural(c.config.Scenarios, "scenario"))
	}
	if c.config.StopOnFirst {
		limits = append(limits, "until the first "+map[bool]string{false: "finding", true: "regression"}[c.config.Baseline != nil])
	}
	return cmp.Or(strings.Join(limits, " or "), "until Ctrl-C")
}

// printOutcome prints the summary, even after a failure: it may hold a finding that could not be saved.
func (c *runCommand) printOutcome(cmd *cobra.Command, outcome *campaign.Outcome, failure error) error {
	code := nothingFound
	switch {
	case len(outcome.New()) > 0:
		code = found
	case outcome.WhyInconclusive != "" || failure != nil:
		code = inconclusive
	}
	if failure != nil {
		outcome.WhyInconclusive = "the run stopped early: " + strings.SplitN(failure.Error(), "\n", 2)[0]
		printUnsaved(cmd.ErrOrStderr(), c.out, outcome.Run)
	}
	if !c.json && c.config.Baseline != nil {
		printComparison(cmd.OutOrStdout(), outcome, c.out, targetWord(c.baseline.spec), targetWord(c.targets.all()[0]))
	} else if !c.json {
		printSummary(cmd.OutOrStdout(), outcome, c.out, targetWord(c.targets.all()[0]))
	} else if err := printJSON(cmd.OutOrStdout(), newRunLine(outcome, c.out, code)); err != nil {
		return exitError{cmp.Or(code, inconclusive), err}
	}
	switch {
	case failure != nil:
		return exitError{code, fmt.Errorf("%w\nWhat was saved is sound, and the same command resumes from it", failure)}
	case outcome.WhyInconclusive != "" && c.json:
		return exitError{code, errors.New(outcome.WhyInconclusive)}
	}
	return code
}

func seconds(s float64) time.Duration { return time.Duration(s * float64(time.Second)) }
