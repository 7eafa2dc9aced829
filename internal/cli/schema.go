package cli

import (
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/health"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/search/migration"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlfile"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/target"
)

const (
	// randomAfterWalk is how many random scenarios end a migration's run that has no budget.
	randomAfterWalk = 100
	// mostNotes bounds those that the summary repeats. The JSON has them all.
	mostNotes = 10
)

// schemaFlags aim a run at the user's own tables.
type schemaFlags struct {
	schemas, migrations []string
	files               *sqlfile.Files
}

func (f *schemaFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.schemas, "schema", nil, "test the tables that this `file` or folder defines, as SHOW CREATE TABLE, mysqldump or Dumpling writes them")
	cmd.Flags().StringArrayVar(&f.migrations, "migration", nil, "with --schema, test the statements in this `file` (default: jobs that ddlfuzz makes up)")
}

// read reads the files, before any server is started.
func (f *schemaFlags) read(cmd *cobra.Command, config *campaign.Config) (err error) {
	switch path := strings.Join(f.migrations, ""); {
	case len(f.schemas) == 0 && len(f.migrations) == 0:
		return nil
	case len(f.schemas) == 0:
		return usageError(cmd, errors.New("--migration needs --schema, for the tables that it changes"))
	case len(f.migrations) > 1:
		return usageError(cmd, errors.New("--migration takes one file; join several in the order in which they run"))
	case len(f.migrations) == 1 && path == "", strings.Join(f.schemas, "") == "":
		return usageError(cmd, errors.New("--schema or --migration is empty"))
	case len(f.migrations) == 1 && !config.Focus.Empty():
		return usageError(cmd, errors.New("--focus chooses among jobs, and --migration has its own"))
	case !feature.Jobs().Covers(config.Focus):
		return usageError(cmd, fmt.Errorf("with --schema, --focus takes only kinds of job, and not %s", config.Focus.Minus(feature.Jobs())))
	default:
		if f.files, err = sqlfile.Read(f.schemas, path); err != nil {
			return err
		}
	}
	config.Schema, config.NoSeeds = migration.Digest(f.files), true
	return nil
}

// prepare has the server read the tables and rehearse the migration, and makes them the campaign's source of scenarios.
func (f *schemaFlags) prepare(cmd *cobra.Command, t *target.Target, c *runCommand) error {
	config, say := &c.config, c.targets.notices.say
	if f.files == nil || config.TriageOnly {
		return nil
	}
	// No two shards, and no two starts on one folder, draw the same scenarios.
	stream := uint64(config.Shard) << 32
	if run, err := rundir.Load(c.out); err == nil && run.Schema == config.Schema {
		stream += uint64(run.Starts)
	}
	ready := health.Expect(say, "the server to read the schema")
	search, err := migration.Prepare(cmd.Context(), opaque.Unwrap(t), migration.Config{
		Files: f.files, Seed: config.Seed, Stream: stream, Without: config.Without.WithDependants(), Focus: config.Focus,
	})
	ready()
	refusal, unusable := new(migration.Refusal), new(migration.Unusable)
	switch {
	case errors.As(err, &refusal):
		if c.json {
			_ = printJSON(cmd.OutOrStdout(), refusedLine{Findings: []findingLine{}, Verdict: replay.Inconclusive, Reason: err.Error(), Refused: true}) // the error says it too
		}
		return exitError{inconclusive, fmt.Errorf("%w\nThe server refuses the migration even on empty tables, so nothing was tested", err)}
	case errors.As(err, &unusable), errors.Is(err, migration.ErrNeedsTiDB):
		return err
	case err != nil:
		return exitError{inconclusive, fmt.Errorf("trying the schema on the server: %w", err)}
	}
	report := search.Report()
	for _, note := range report.Notes {
		say(note)
	}
	if report.Walk > 0 {
		say("the walk through the migration has " + printable.Plural(report.Walk, "scenario"))
		if config.Duration == 0 && config.Scenarios == 0 {
			config.Scenarios = int64(len(config.Inputs) + report.Walk + randomAfterWalk)
		}
	}
	config.Source, config.Focus = search, feature.Set{}
	return nil
}

// refusedLine is what run --json prints in place of a runLine if the server refuses the migration.
type refusedLine struct {
	Scenarios int64          `json:"scenarios"`
	Findings  []findingLine  `json:"findings"`
	Verdict   replay.Verdict `json:"verdict"`
	Reason    string         `json:"reason"`
	Refused   bool           `json:"migration_refused"`
}

// schemaReport returns what a run covered of the user's tables, or nil.
func schemaReport(outcome *campaign.Outcome) *migration.Report {
	search, ok := outcome.Source.(*migration.Search)
	if !ok {
		return nil
	}
	r := search.Report()
	return &r
}

func printSchemaReport(w io.Writer, r *migration.Report) {
	if r.Walk == 0 {
		fmt.Fprintf(w, "\nThe schema: %s on %d of %s; the server refused %d more.\n", printable.Plural(r.Jobs, "made-up job"), r.Tested, printable.Plural(r.Tables, "table"), r.JobsRefused)
	} else {
		fmt.Fprintf(w, "\nThe migration: %d of the walk's %s, and %d at random.\n", r.Walked, printable.Plural(r.Walk, "scenario"), r.Random)
	}
	if len(r.Untested) > 0 {
		fmt.Fprintf(w, "Tables that had no job:\n%s", printable.Text(printable.Wrapped(r.Untested)))
	}
	for _, s := range r.Statements {
		fmt.Fprintf(w, "\n%s: %s\n", printable.Line(s.Place), printable.Line(printable.Clip(s.SQL, 200)))
		if s.RefusedOverRows != "" {
			fmt.Fprintf(w, "  The server refuses it over the rows that were made for it: %s\n", printable.Line(s.RefusedOverRows))
		}
		printPhases(w, s.Phases)
	}
	if len(r.Notes) > 0 {
		fmt.Fprintln(w, "\nLeft out or changed:")
	}
	for _, note := range r.Notes[:min(len(r.Notes), mostNotes)] {
		fmt.Fprintf(w, "  %s\n", printable.Line(note))
	}
	if more := len(r.Notes) - mostNotes; more > 0 {
		fmt.Fprintf(w, "  and %d more, as told at the start\n", more)
	}
}

func printPhases(w io.Writer, phases []migration.Phase) {
	if len(phases) == 1 {
		fmt.Fprintln(w, "  It has no phase at which it can be held.")
	}
	if len(phases) <= 1 {
		return
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  phase\tinsert\tinsert-ignore\treplace\tupsert\tupdate\tdelete\ttransaction across\tcancel")
	for i, p := range phases {
		fmt.Fprintf(table, "  %s", p.Name)
		for _, n := range p.Writes() {
			if i == 0 { // in the queue, a write meets nothing of the job
				fmt.Fprint(table, "\t-")
			} else {
				fmt.Fprintf(table, "\t%d", n)
			}
		}
		cancels := strconv.Itoa(p.Cancels)
		if p.Cancels == 0 && p.LateCancels > 0 {
			cancels = "too late"
		}
		fmt.Fprintf(table, "\t%d\t%s\n", p.Transactions, cancels)
	}
	_ = table.Flush()
}
