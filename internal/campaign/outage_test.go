package campaign_test

import (
	"bytes"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// throughOutage runs 20 scenarios on a server that goes down after five, by the test's own clock.
func throughOutage(t *testing.T, length, budget time.Duration) (outcome *campaign.Outcome, log string) {
	synctest.Test(t, func(t *testing.T) {
		r, back := newRig(t), time.Now().Add(length)
		r.opening = func(n int, _ *script.Script) (bool, error) {
			if n > 5 && time.Now().Before(back) {
				return false, fmt.Errorf("%w: refused", driver.ErrUnreachable)
			}
			return false, nil
		}
		var text bytes.Buffer
		config := campaign.Config{Target: r.target(), Scenarios: 20, Duration: budget, NoSeeds: true, Log: slog.New(slog.NewTextHandler(&text, nil))}
		outcome, log = run(t, t.TempDir(), config), text.String()
	})
	return outcome, log
}

func TestACampaignWaitsOutAnOutage(t *testing.T) {
	outcome, log := throughOutage(t, 200*time.Second, 0)
	require.Empty(t, outcome.WhyInconclusive)
	require.EqualValues(t, 20, outcome.Run.Scenarios)
	require.Zero(t, outcome.Run.Inconclusive)
	require.Equal(t, 1, strings.Count(log, "waiting up to"))
	require.Contains(t, log, "the server is back after 3m2")
}

func TestACampaignThatEndsInAnOutageIsInconclusive(t *testing.T) {
	outcome, _ := throughOutage(t, time.Hour, 5*time.Second)
	require.Contains(t, outcome.WhyInconclusive, "ended in an outage")
}
