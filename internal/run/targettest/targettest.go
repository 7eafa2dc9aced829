// Package targettest is the contract that every target keeps.
//
// Each case is a scenario in contract/. It must pass the oracles and its expect
// lines, and run to its end. A comment that starts with "#=" makes claims about
// the operation above it:
//
//	ran, blocked, skipped, missed   its outcome
//	j1:write-only                   the job's phase after it
//	j1:ok, j1:failed, j1:1062       the job has ended, and how
//	j1:paused, j1:rolling-back      the job's condition
//	c1:arrives, c1:1062             the client's blocked statement returned in this step, and how
//	refused                         a cancel, pause or resume was refused
//	+t.i, -t.i                      the newest catalog has, or lacks, the public index
package targettest

import (
	"embed"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target"
)

//go:embed contract
var contract embed.FS

// Run checks db against each case that its abilities allow, one at a time.
func Run(t *testing.T, db *target.Target) {
	cases, err := fs.Sub(contract, "contract")
	require.NoError(t, err)
	RunDir(t, db, cases)
}

// RunDir is Run for a target's own cases: the scenario files at the root of cases.
func RunDir(t *testing.T, db *target.Target, cases fs.FS) {
	info := opaque.Unwrap(db).Info()
	files, err := fs.Glob(cases, "*.scenario")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(strings.TrimSuffix(file, ".scenario"), func(t *testing.T) {
			text, err := fs.ReadFile(cases, file)
			require.NoError(t, err)
			s, err := scenario.Parse(file, text)
			require.NoError(t, err)
			result := replay.Run(t.Context(), db, s)
			if missing := opaque.Unwrap(s).Needs().Minus(info.Abilities); !missing.Empty() {
				require.Equal(t, replay.Inconclusive, result.Verdict, "a scenario that needs too much must not pass")
				t.Skipf("%s lacks %s", db, missing)
			}
			require.Equal(t, replay.Pass, result.Verdict, "%s%v\n%s", result.Reason, result.Findings, result.History)
			record := opaque.Unwrap(result.History)
			require.NoError(t, checkClaims(string(text), record), "%s", result.History)
			require.NoError(t, checkRecord(record), "%s", result.History)
			if info.Deterministic {
				require.Equal(t, record, opaque.Unwrap(replay.Run(t.Context(), db, s).History))
			}
		})
	}
}

// checkRecord holds a history to what the driver interface promises of every run.
func checkRecord(record *trace.Trace) error {
	seen := observed{jobs: map[string]trace.Job{}}
	for _, step := range record.Steps {
		for _, u := range step.Updates {
			if len(u.Jobs) > 0 && u.Catalog == nil {
				return fmt.Errorf("%s: a job changed, and no catalog came with it", step.Op)
			}
		}
		seen.add(step)
	}
	for name, j := range seen.jobs {
		if !j.Ended() {
			return fmt.Errorf("%s has not ended", name)
		}
	}
	last := record.Steps[len(record.Steps)-1]
	if !record.Finished || len(last.Views) == 0 {
		return fmt.Errorf("the run has no last check")
	}
	for _, view := range last.Views {
		if err := checkView(view); err != nil {
			return fmt.Errorf("the last check, on %s: %w", view.Node, err)
		}
	}
	return nil
}

func checkView(view trace.View) error {
	if len(view.Tables) != len(view.Catalog.Tables) {
		return fmt.Errorf("%d tables were read, of %d", len(view.Tables), len(view.Catalog.Tables))
	}
	for i, table := range view.Catalog.Tables {
		for _, x := range table.Indexes {
			read := slices.ContainsFunc(view.Tables[i].Probes, func(p trace.Probe) bool { return p.Index == x.Name })
			if !read && x.Name != ast.PrimaryName && !x.Invisible && len(view.Tables[i].Scan.Rows) > 0 {
				return fmt.Errorf("index %s was not read", x.Name)
			}
		}
	}
	return nil
}
