// Package score measures the fuzzer on the simulator's defects: how soon it finds
// each from an empty corpus, with guidance and without, and how well it groups their failures.
package score

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"math"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/search/guide"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

// Config says what to measure. The zero value is every defect, 5 seeds and 50,000 scenarios a search.
type Config struct {
	Defects []string
	// The seeds are FirstSeed+1 to FirstSeed+Seeds.
	Seeds     int
	FirstSeed uint64
	Limit     int
	// Progress, if set, is given each row as soon as it is known.
	Progress func(Row)
}

func (config Config) withDefaults() Config {
	if len(config.Defects) == 0 {
		for _, d := range sim.Defects() {
			config.Defects = append(config.Defects, d.Name)
		}
	}
	if config.Seeds <= 0 {
		config.Seeds = 5
	}
	if config.Limit <= 0 {
		config.Limit = 50_000
	}
	return config
}

// Effort is what a search took. If it found nothing, that is what it took to give up.
type Effort struct {
	Found     bool    `json:"found"`
	Scenarios int     `json:"scenarios"`
	Seconds   float64 `json:"seconds"`
}

// Row holds, for one defect, the searches that took the median count of scenarios.
type Row struct {
	Defect   string `json:"defect"`
	Guided   Effort `json:"guided"`
	Unguided Effort `json:"unguided"`
}

// Gain is how many times fewer scenarios the guided search took.
func (r Row) Gain() float64 { return float64(r.Unguided.Scenarios) / float64(r.Guided.Scenarios) }

// Table is the mutation score.
type Table []Row

// Gain is the geometric mean of the rows' gains.
func (t Table) Gain() float64 {
	sum := 0.0
	for _, row := range t {
		sum += math.Log(row.Gain())
	}
	return math.Exp(sum / float64(max(len(t), 1)))
}

// Write prints the table for people.
func (t Table) Write(w io.Writer) error {
	tabs := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(tabs, "DEFECT\tSCENARIOS\tSECONDS\tUNGUIDED SCENARIOS\tUNGUIDED SECONDS\tGAIN")
	found := 0
	for _, row := range t {
		fmt.Fprintf(tabs, "%s\t%s\t%s\t%.1f\n", row.Defect, row.Guided.cells(), row.Unguided.cells(), row.Gain())
		if row.Guided.Found {
			found++
		}
	}
	if err := tabs.Flush(); err != nil {
		return err
	}
	_, err := fmt.Fprintf(w, "\nFound %d of %d defects of the simulator. Guidance gains %.2f times in scenarios (geometric mean).\n", found, len(t), t.Gain())
	return err
}

func (e Effort) cells() string {
	if !e.Found {
		return fmt.Sprintf(">%d\t>%.2f", e.Scenarios, e.Seconds)
	}
	return fmt.Sprintf("%d\t%.2f", e.Scenarios, e.Seconds)
}

// Measure searches for each defect once for each seed, guided and unguided, on one
// goroutine. The counts of scenarios are the same on every machine.
func Measure(ctx context.Context, config Config) (Table, error) {
	config = config.withDefaults()
	var table Table
	for _, defect := range config.Defects {
		t, err := sim.New(defect)
		if err != nil {
			return table, err
		}
		row := Row{defect, median(ctx, t, config, false), median(ctx, t, config, true)}
		if err := t.Close(); err != nil {
			return table, err
		}
		if err := ctx.Err(); err != nil {
			return table, err
		}
		table = append(table, row)
		if config.Progress != nil {
			config.Progress(row)
		}
	}
	return table, nil
}

// median returns the search that took the median count of scenarios.
func median(ctx context.Context, t *target.Target, config Config, unguided bool) Effort {
	var efforts []Effort
	middle := config.Seeds / 2
	for n := range uint64(config.Seeds) {
		g := guide.New(guide.Config{Info: opaque.Unwrap(t).Info(), Seed: config.FirstSeed + n + 1, Unguided: unguided})
		limit := config.Limit
		if len(efforts) > middle {
			limit = efforts[middle].Scenarios // a longer search cannot lower the median
		}
		effort, _ := Search(ctx, t, g, limit)
		efforts = append(efforts, effort)
		slices.SortStableFunc(efforts, func(a, b Effort) int {
			return cmp.Or(cmp.Compare(a.Scenarios, b.Scenarios), cmp.Compare(a.rank(), b.rank()))
		})
	}
	return efforts[middle]
}

// rank puts a search that found its defect before one that gave up after as many scenarios.
func (e Effort) rank() int {
	if e.Found {
		return 0
	}
	return 1
}

// Search runs g's scenarios on t until one gives a finding, and returns that one, or nil.
func Search(ctx context.Context, t *target.Target, g *guide.Guide, limit int) (effort Effort, failing *scenario.Scenario) {
	start := time.Now()
	for effort.Scenarios < limit && ctx.Err() == nil && failing == nil {
		s := opaque.Wrap[scenario.Scenario](g.Next())
		result := replay.Run(ctx, t, s)
		g.Observe(opaque.Unwrap(s), opaque.Unwrap(result.History))
		effort.Scenarios++
		if result.Verdict == replay.Finding {
			effort.Found, failing = true, s
		}
	}
	effort.Seconds = time.Since(start).Seconds()
	return effort, failing
}
