package score

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/cause"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

// Grouping compares one campaign's list of findings with the defects behind its failures.
type Grouping struct {
	Seed       uint64 `json:"seed"`
	Scenarios  int64  `json:"scenarios"`
	TriageRuns int64  `json:"triage_runs"`
	Findings   int    `json:"findings"`
	// Listed counts, for each defect that gave some failure by itself, the findings whose scenario it makes fail.
	Listed map[string]int `json:"listed"`
	// Joint counts the findings that no defect gives by itself.
	Joint int `json:"joint"`
}

// Hidden returns the defects that were met, and that no finding shows.
func (g Grouping) Hidden() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(g.Listed)), func(defect string) bool { return g.Listed[defect] > 0 })
}

// Groupings holds one for each seed.
type Groupings []Grouping

// Totals returns the findings for each defect met, and the share of those defects that were hidden.
func (all Groupings) Totals() (perDefect, hiddenShare float64) {
	var findings, met, hidden int
	for _, g := range all {
		findings, met, hidden = findings+g.Findings, met+len(g.Listed), hidden+len(g.Hidden())
	}
	return float64(findings) / float64(max(met, 1)), float64(hidden) / float64(max(met, 1))
}

// Write prints the table for people.
func (all Groupings) Write(w io.Writer) error {
	tabs := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(tabs, "SEED\tSCENARIOS\tTRIAGE RUNS\tDEFECTS MET\tFINDINGS\tOF SEVERAL DEFECTS\tHIDDEN")
	for _, g := range all {
		fmt.Fprintf(tabs, "%d\t%d\t%d\t%d\t%d\t%d\t%s\n", g.Seed, g.Scenarios, g.TriageRuns, len(g.Listed), g.Findings, g.Joint, strings.Join(g.Hidden(), ", "))
	}
	if err := tabs.Flush(); err != nil {
		return err
	}
	perDefect, hidden := all.Totals()
	_, err := fmt.Fprintf(w, "\nGrouping on the simulator: %.2f findings for each defect met, and %.1f%% of those defects hidden in another's group.\n", perDefect, 100*hidden)
	return err
}

// MeasureGrouping runs a campaign of so many scenarios for each seed, with all of the
// defects on. It learns which is behind a failure by switching the others off.
func MeasureGrouping(ctx context.Context, config Config, scenarios int64) (all Groupings, err error) {
	config = config.withDefaults()
	for n := range uint64(config.Seeds) {
		g, err := measureCampaign(ctx, config.Defects, config.FirstSeed+n+1, scenarios)
		if err != nil {
			return all, err
		}
		all = append(all, g)
	}
	return all, ctx.Err()
}

func measureCampaign(ctx context.Context, defects []string, seed uint64, scenarios int64) (Grouping, error) {
	g := Grouping{Seed: seed, Listed: map[string]int{}}
	t, err := sim.New(defects...)
	if err != nil {
		return g, err
	}
	defer t.Close()
	dir, err := os.MkdirTemp("", "ddlfuzz-score-")
	if err != nil {
		return g, err
	}
	defer os.RemoveAll(dir)
	folder, err := rundir.Open(dir)
	if err != nil {
		return g, err
	}
	defer folder.Close()
	outcome, err := campaign.Run(ctx, folder, campaign.Config{
		Target: t, Seed: seed, Scenarios: scenarios, Lanes: 1, NoSeeds: true,
		Failed: func(s *script.Script, f oracle.Finding) {
			if defect := culprit(ctx, defects, s, f); defect != "" {
				g.Listed[defect] = 0
			}
		},
	})
	if err != nil {
		return g, err
	}
	g.Scenarios, g.TriageRuns, g.Findings = outcome.Run.Scenarios, outcome.Run.TriageRuns, len(outcome.Run.Findings)
	for _, f := range outcome.Run.Findings {
		sufficient := slices.DeleteFunc(slices.Clone(defects), func(defect string) bool { return !shows(ctx, []string{defect}, f.Scenario, f.Finding) })
		for _, defect := range sufficient {
			g.Listed[defect]++
		}
		if len(sufficient) == 0 {
			g.Joint++
		}
	}
	return g, nil
}

// culprit returns a defect that gives f by itself, or "" if halving the defects finds none.
func culprit(ctx context.Context, defects []string, s *script.Script, f oracle.Finding) string {
	if len(defects) == 1 {
		return defects[0]
	}
	for _, half := range [...][]string{defects[:len(defects)/2], defects[len(defects)/2:]} {
		if shows(ctx, half, s, f) {
			return culprit(ctx, half, s, f)
		}
	}
	return ""
}

func shows(ctx context.Context, defects []string, s *script.Script, f oracle.Finding) bool {
	t, err := sim.New(defects...)
	if err != nil {
		return false // the campaign's own target had all of them
	}
	defer t.Close()
	return slices.ContainsFunc(replay.Run(ctx, t, opaque.Wrap[scenario.Scenario](s)).Findings, func(g oracle.Finding) bool {
		return cause.SymptomOf(g.Signature) == cause.SymptomOf(f.Signature)
	})
}
