package fuzz_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/fuzz"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

func ExampleCampaign() {
	t, err := sim.New("rollback-by-name")
	if err != nil {
		log.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "campaign")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	defer t.Close()

	findings, err := fuzz.Campaign{Dir: dir, Duration: time.Hour, StopOnFirst: true}.Run(context.Background(), t)
	fmt.Println(findings[0].Kind, err)
	// Output: index-vanished <nil>
}

func TestACampaignTakesItsFocusFromTheVariable(t *testing.T) {
	simulator, err := sim.New()
	require.NoError(t, err)
	defer simulator.Close()
	var log strings.Builder
	campaign := fuzz.Campaign{Dir: t.TempDir(), Scenarios: 3, NoSeeds: true, Log: slog.New(slog.NewTextHandler(&log, nil))}
	t.Setenv("DDLFUZZ_FOCUS", "add-column")
	_, err = campaign.Run(t.Context(), simulator)
	require.NoError(t, err)
	assert.Contains(t, log.String(), "Focus on add-column, in ")

	campaign.Focus = []string{"drop-colum"}
	_, err = campaign.Run(t.Context(), simulator)
	assert.ErrorContains(t, err, `did you mean "drop-column"`)
}

func TestACampaignWithABaselineReturnsOnlyRegressions(t *testing.T) {
	changed, err := sim.New("nulls-checked-once", "stale-column-id")
	require.NoError(t, err)
	defer changed.Close()
	earlier, err := sim.New("stale-column-id")
	require.NoError(t, err)
	defer earlier.Close()
	findings, err := fuzz.Campaign{Dir: t.TempDir(), Scenarios: 20, Focus: []string{"modify-column"}, Baseline: earlier}.Run(t.Context(), changed)
	require.NoError(t, err)
	require.NotEmpty(t, findings)
	for _, f := range findings {
		text, err := os.ReadFile(f.File)
		require.NoError(t, err)
		assert.Contains(t, string(text), "NOT NULL")
	}
}
