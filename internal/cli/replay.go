package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/baseline"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/history/selfcheck"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/run/runner"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/input"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/target"
)

type replayCommand struct {
	targets      targetFlags
	count        int
	strict, json bool
	// lacks holds the files' features that the open target lacks, if two are compared.
	lacks feature.Set
}

func newReplay() *cobra.Command {
	var c replayCommand
	cmd := &cobra.Command{
		Use:   "replay [flags] FILE|DIR...",
		Short: "Run scenario files or fuzz inputs, and print each step with its result",
		Long: `Replay runs each file alone on the target, and judges it. A folder stands for the
scenario files and fuzz inputs below it, and a run folder for its findings. With
--target more than once, it prints a matrix of files by targets. With two, it takes
the first for the earlier build, and ends with the regressions and the fixes.

It exits with 1 if any run gave a finding, or else with 3 if any was inconclusive.

` + targetsHelp,
		Example: `  ddlfuzz replay --target sim:rollback-by-name ddlfuzz-out/findings
  ddlfuzz replay --count 10 --target tidb-bin:./old/tidb-server --target tidb-bin:./new/tidb-server bug.scenario`,
		Args: arguments(1, -1),
		RunE: c.run,
	}
	c.targets.register(cmd)
	cmd.Flags().IntVar(&c.count, "count", 1, "run each file `N` times")
	cmd.Flags().BoolVar(&c.strict, "strict", false, "an advance that does not reach its phase makes the run inconclusive")
	cmd.Flags().BoolVar(&c.json, "json", false, "print one line of JSON for each run")
	return cmd
}

func (c *replayCommand) run(cmd *cobra.Command, args []string) error {
	if c.count < 1 {
		return usageError(cmd, errors.New("--count must be at least 1"))
	}
	files, err := loadAll(args, rundir.FindingsOf)
	if err == nil {
		err = refuseEmpty(files...)
	}
	if err != nil {
		return err
	}
	specs := c.targets.all()
	matrix := make([][]*runs, len(specs))
	var all runs
	for i, spec := range specs {
		fill := func(engine string, runFile runFunc) error {
			for _, s := range files {
				cell, err := c.replayFile(cmd, runFile, engine, publicName(spec), s)
				if err != nil {
					return err
				}
				matrix[i] = append(matrix[i], cell)
				all.join(cell)
			}
			return nil
		}
		err := c.targets.withSpec(cmd, spec, func(t *target.Target) error {
			if c.compares() {
				c.lacks = lacksAmong(cmd.Context(), t, files)
			}
			return fill(t.String(), c.on(cmd.Context(), t))
		})
		// One server that is down must not hide what the others showed.
		if down := (openFailure{}); len(specs) > 1 && errors.As(err, &down) {
			err = fill("", func(*script.Script) replay.Result {
				return replay.Result{Verdict: replay.Inconclusive, Reason: down.Error()}
			})
		}
		if err != nil {
			return err
		}
	}
	switch {
	case c.json:
	case len(specs) > 1:
		printMatrix(cmd.OutOrStdout(), specs, files, matrix)
	case len(files) > 1:
		fmt.Fprintf(cmd.OutOrStdout(), "%s, %s: %d passed, %d with a finding, %d inconclusive%s\n",
			printable.Plural(len(files), "file"), printable.Plural(all.total(), "run"), all.passed, all.failed, all.inconclusive, all.unsupportedNote())
	}
	if c.compares() {
		w := cmd.OutOrStdout()
		if c.json {
			w = cmd.ErrOrStderr() // each line of the JSON is a run
		}
		c.printChanges(w, files, matrix[0], matrix[1])
	}
	return all.exitCode()
}

// A player makes one run of a file.
type runFunc func(*script.Script) replay.Result

func (c *replayCommand) on(ctx context.Context, t *target.Target) runFunc {
	var options []replay.Option
	if c.strict {
		options = append(options, replay.Strict())
	}
	return func(s *script.Script) replay.Result { return replay.Run(ctx, t, input.For(t, s), options...) }
}

func (c *replayCommand) replayFile(cmd *cobra.Command, runFile runFunc, engine, name string, s *script.Script) (*runs, error) {
	out, matrix := cmd.OutOrStdout(), len(c.targets.all()) > 1
	cell := &runs{}
	for n := 1; n <= c.count; n++ {
		result := runFile(s)
		if cmd.Context().Err() != nil {
			return nil, exitError{inconclusive, errors.New("interrupted")}
		}
		if c.compares() {
			cell.each = append(cell.each, baseline.Of(result, c.lacks))
		}
		switch differs := cell.add(result); {
		case c.json:
			cover := coverageOf(result)
			line := replayLine{
				s.Name, name, n, result.Verdict, append([]oracle.Finding{}, result.Findings...), result.Reason,
				unsupportedIn(result), cover.Checks, cover.TwinUndecided,
			}
			if err := printJSON(out, line); err != nil {
				return nil, exitError{inconclusive, err}
			}
		case !matrix && differs:
			// Of several runs, each outcome is shown the first time.
			heading := fmt.Sprintf("%s on %s", s.Name, engine)
			if c.count > 1 {
				heading += fmt.Sprintf(", run %d", n)
			}
			printRun(out, heading, result)
		}
	}
	switch {
	case c.json:
	case matrix:
		fmt.Fprintf(cmd.ErrOrStderr(), "%s on %s: %s\n", s.Name, name, cell.explained())
	default:
		fmt.Fprintf(out, "%s: %s\n", s.Name, cell.explained())
	}
	return cell, nil
}

type replayLine struct {
	File          string            `json:"file"`
	Target        string            `json:"target"`
	Run           int               `json:"run"`
	Verdict       replay.Verdict    `json:"verdict"`
	Findings      []oracle.Finding  `json:"findings"`
	Reason        string            `json:"reason,omitempty"`
	Unsupported   []unsupported     `json:"unsupported,omitempty"`
	JudgedBy      []selfcheck.Check `json:"judged_by,omitempty"`
	TwinUndecided string            `json:"twin_undecided,omitempty"`
}

func coverageOf(result replay.Result) selfcheck.Coverage {
	if result.History == nil {
		return selfcheck.Coverage{}
	}
	return selfcheck.Cover(opaque.Unwrap(result.History))
}

// unsupported is a schema change that met a limit of the server.
type unsupported struct {
	Place  string       `json:"place"`
	Reason string       `json:"reason"`
	Err    *trace.Error `json:"error"`
}

func unsupportedIn(result replay.Result) []unsupported {
	if result.History == nil {
		return nil
	}
	var list []unsupported
	record := opaque.Unwrap(result.History)
	for _, r := range model.Unsupported(record) {
		list = append(list, unsupported{runner.Place(record, r.Step), r.Reason, r.Err})
	}
	return list
}

func printRun(w io.Writer, heading string, result replay.Result) {
	fmt.Fprintf(w, "== %s\n%s\n", printable.Text(heading), strings.TrimRight(printable.Text(result.History.String()), "\n"))
	cover := coverageOf(result)
	if len(cover.Checks) > 0 {
		names := make([]string, len(cover.Checks))
		for i, check := range cover.Checks {
			names[i] = string(check)
		}
		fmt.Fprintf(w, "\njudged by: %s\n", strings.Join(names, ", "))
	}
	if cover.TwinUndecided != "" {
		fmt.Fprintf(w, "no verdict from the serial twin: %s\n", cover.TwinUndecided)
	}
	for _, u := range unsupportedIn(result) {
		fmt.Fprintf(w, "\nnot supported: %s: %s\n", u.Place, u.Reason)
	}
	for _, f := range result.Findings {
		fmt.Fprintf(w, "\n%s: %s\n", f.Kind, printable.Text(f.Title))
		printEvidence(w, f)
	}
	fmt.Fprintln(w)
}

func printEvidence(w io.Writer, f oracle.Finding) {
	fmt.Fprintf(w, "  guarantee: %s\n  signature: %s\n", f.Kind.Guarantee(), printable.Text(f.Signature))
	fmt.Fprint(w, printable.Indent(f.Detail))
}

// runs counts the verdicts of several runs.
type runs struct {
	passed, failed, inconclusive int
	// byKinds counts the failed runs by what they broke.
	byKinds map[string]int
	reason  string
	// unsupported is the most schema changes that one run had refused as not supported. Of joined files, it is the sum.
	unsupported int
	// each holds the runs themselves, if two targets are compared.
	each []baseline.Run
}

// add counts a run, and reports whether it ended as none before it did.
func (r *runs) add(result replay.Result) bool {
	r.unsupported = max(r.unsupported, len(unsupportedIn(result)))
	switch result.Verdict {
	case replay.Pass:
		r.passed++
		return r.passed == 1
	case replay.Inconclusive:
		r.inconclusive++
		r.reason = result.Reason
		return r.inconclusive == 1
	case replay.Finding:
		r.failed++
	}
	var kinds []string
	for _, f := range result.Findings {
		if !slices.Contains(kinds, string(f.Kind)) {
			kinds = append(kinds, string(f.Kind))
		}
	}
	if r.byKinds == nil {
		r.byKinds = map[string]int{}
	}
	key := strings.Join(kinds, "+")
	r.byKinds[key]++
	return r.byKinds[key] == 1
}

func (r *runs) join(other *runs) {
	r.passed += other.passed
	r.failed += other.failed
	r.inconclusive += other.inconclusive
	r.unsupported += other.unsupported
}

func (r *runs) unsupportedNote() string {
	if r.unsupported == 0 {
		return ""
	}
	return " (" + printable.Plural(r.unsupported, "schema change") + " not supported)"
}

func (r *runs) total() int { return r.passed + r.failed + r.inconclusive }

func (r *runs) exitCode() exitCode {
	switch {
	case r.failed > 0:
		return found
	case r.inconclusive > 0:
		return inconclusive
	}
	return nothingFound
}

func (r *runs) String() string {
	var parts []string
	add := func(outcome string, n int) {
		switch {
		case n > 0 && r.total() > 1:
			parts = append(parts, fmt.Sprintf("%s %d/%d", outcome, n, r.total()))
		case n > 0:
			parts = append(parts, outcome)
		}
	}
	for _, kinds := range slices.Sorted(maps.Keys(r.byKinds)) {
		add(kinds, r.byKinds[kinds])
	}
	add(string(replay.Pass), r.passed)
	add(string(replay.Inconclusive), r.inconclusive)
	return strings.Join(parts, ", ") + r.unsupportedNote()
}

func (r *runs) explained() string {
	text := r.String()
	if r.failed > 0 {
		text = "finding: " + text
	}
	if r.inconclusive > 0 {
		text += ": " + printable.Text(r.reason)
	}
	return text
}

func printMatrix(w io.Writer, specs []string, files []*script.Script, matrix [][]*runs) {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprint(table, "file")
	for _, spec := range specs {
		fmt.Fprint(table, "\t", publicName(spec))
	}
	for row, s := range files {
		fmt.Fprint(table, "\n", s.Name)
		for _, column := range matrix {
			fmt.Fprint(table, "\t", column[row])
		}
	}
	fmt.Fprintln(table)
	_ = table.Flush()
}
