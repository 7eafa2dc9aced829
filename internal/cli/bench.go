package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/usage"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/target"
)

type benchCommand struct {
	targets  targetFlags
	duration time.Duration
	seed     uint64
	json     bool
}

// measurement is one row of the benchmark. What the system does not tell is zero.
type measurement struct {
	Target       string  `json:"target"`
	Lanes        int     `json:"lanes"`
	Scenarios    int64   `json:"scenarios"`
	Inconclusive int64   `json:"inconclusive"`
	Seconds      float64 `json:"seconds"`
	Rate         float64 `json:"scenarios_per_second"`
	JobRate      float64 `json:"jobs_per_second"`
	OwnCPU       float64 `json:"cpu_seconds"`
	ServerCPU    float64 `json:"server_cpu_seconds"`
	Busy         float64 `json:"machine_busy_share"`
	PeakMemory   int64   `json:"peak_memory_bytes"`
}

func newBench() *cobra.Command {
	var c benchCommand
	cmd := &cobra.Command{
		Use:   "bench [flags]",
		Short: "Measure the rate on a target, or the mutation score",
		Long: `Bench runs two campaigns with no seeds and no triage: one scenario at a time on one
server, then as "ddlfuzz run" would. For each it prints the conclusive scenarios and
the DDL jobs a second, ddlfuzz's own CPU time beside that of the servers which it
started, and how busy the whole machine was. Starting the servers is not counted.

` + targetsHelp,
		Example: `  ddlfuzz bench --target tidb-bin:./tidb-server --duration 1m
  ddlfuzz bench score`,
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              c.run,
	}
	c.targets.register(cmd)
	c.targets.registerSize(cmd)
	cmd.Flags().DurationVar(&c.duration, "duration", 20*time.Second, "the `time` for each campaign")
	cmd.Flags().Uint64Var(&c.seed, "seed", 1, "the generator's `seed`")
	cmd.Flags().BoolVar(&c.json, "json", false, "print one line of JSON for each campaign")
	cmd.AddCommand(newScore())
	return cmd
}

func (c *benchCommand) run(cmd *cobra.Command, _ []string) error {
	if c.duration <= 0 {
		return usageError(cmd, errors.New("--duration must be above zero"))
	}
	single := c.targets
	single.Lanes, single.Servers = 1, min(single.Servers, 1)
	var rows []measurement
	for _, flags := range []targetFlags{single, c.targets} {
		err := flags.with(cmd, func(t *target.Target) error {
			row, err := c.measure(cmd, t, cmp.Or(flags.Lanes, opaque.Unwrap(t).Info().Lanes))
			rows = append(rows, row)
			if err != nil {
				return exitError{inconclusive, err}
			}
			if c.json {
				return printJSON(cmd.OutOrStdout(), row)
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	if !c.json {
		printMeasurements(cmd.OutOrStdout(), rows[0], rows[1])
	}
	return nil
}

func (c *benchCommand) measure(cmd *cobra.Command, t *target.Target, lanes int) (measurement, error) {
	fmt.Fprintf(cmd.ErrOrStderr(), "measuring %s in %s for %s\n", t, printable.Plural(lanes, "lane"), c.duration)
	dir, err := os.MkdirTemp("", "ddlfuzz-bench-")
	if err != nil {
		return measurement{}, err
	}
	defer os.RemoveAll(dir)
	folder, err := rundir.Open(dir)
	if err != nil {
		return measurement{}, err
	}
	defer folder.Close()

	serverBefore := usage.ChildrenCPU()
	busyBefore, totalBefore := usage.Machine()
	outcome, err := campaign.Run(cmd.Context(), folder, campaign.Config{
		Target: t, Duration: c.duration, Seed: c.seed, Lanes: lanes, NoSeeds: true, NoTriage: true,
	})
	switch {
	case err != nil:
		return measurement{}, err
	case cmd.Context().Err() != nil:
		return measurement{}, errors.New("interrupted")
	case outcome.WhyInconclusive != "":
		return measurement{}, errors.New(outcome.WhyInconclusive)
	}
	busy, total := usage.Machine()
	run := outcome.Run
	return measurement{
		Target: t.String(), Lanes: lanes, Scenarios: run.Scenarios, Inconclusive: run.Inconclusive, Seconds: rounded(run.Seconds),
		Rate: rounded(float64(run.Scenarios-run.Inconclusive) / run.Seconds), JobRate: rounded(run.JobRate()),
		OwnCPU: rounded(run.CPUSeconds), ServerCPU: rounded(usage.ChildrenCPU() - serverBefore),
		Busy: rounded((busy - busyBefore) / max(total-totalBefore, 0.001)), PeakMemory: run.PeakMemory,
	}, nil
}

func printMeasurements(w io.Writer, single, parallel measurement) {
	fmt.Fprintf(w, "%s, on %s\n\n", printable.Text(single.Target), printable.Plural(runtime.NumCPU(), "core"))
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintln(table, "lanes\tscenarios/s\tjobs/s\tinconclusive\town CPU\tserver CPU\town/server\tcores busy\tpeak memory\t")
	for _, m := range []measurement{single, parallel} {
		server, share, busy := "-", "-", "-"
		if m.ServerCPU > 0 {
			server, share = fmt.Sprintf("%.1f s", m.ServerCPU), fmt.Sprintf("%.0f%%", 100*m.OwnCPU/m.ServerCPU)
		}
		if m.Busy > 0 {
			busy = fmt.Sprintf("%.0f%%", 100*m.Busy)
		}
		fmt.Fprintf(table, "%d\t%s\t%s\t%d\t%.1f s\t%s\t%s\t%s\t%d MB\t\n",
			m.Lanes, rate(m.Rate), rate(m.JobRate), m.Inconclusive, m.OwnCPU, server, share, busy, m.PeakMemory/1e6)
	}
	_ = table.Flush()
	fmt.Fprintf(w, "\n%.1f times the rate of one at a time\n", parallel.Rate/single.Rate)
}
