package replay_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

const cancelledDuplicate = `
setup CREATE TABLE orders (id INT PRIMARY KEY, buyer VARCHAR(20), total INT, KEY by_total (total))
setup INSERT INTO orders VALUES (10, 'ann', 5), (20, 'bob', 7)
submit first CREATE INDEX by_buyer ON orders (buyer, total)
submit second@n2 CREATE INDEX by_buyer ON orders (buyer, total)
advance first write-only
exec app BEGIN
exec app UPDATE orders SET buyer = 'cy' WHERE id = 10
exec app COMMIT
kill second
advance first done
advance second done
exec app SELECT * FROM orders
`

const leastCancelledDuplicate = `setup CREATE TABLE t (a INT)
submit j1 ALTER TABLE t ADD INDEX i1 (a)
submit j2 ALTER TABLE t ADD INDEX i1 (a)
cancel j2
`

func toMinimize(t *testing.T, text string, defects ...string) (*target.Target, *scenario.Scenario) {
	t.Helper()
	db, err := sim.New(defects...)
	require.NoError(t, err)
	s, err := scenario.Parse("test", []byte(text))
	require.NoError(t, err)
	return db, s
}

// watched passes for a server with several lanes, and lets a test choose what serves each run.
type watched struct {
	driver.Driver
	serve func(alone bool) *target.Target
}

func (w watched) Info() driver.Info {
	info := w.Driver.Info()
	info.Deterministic, info.Lanes = false, 3
	return info
}

func (w watched) Open(ctx context.Context, s *script.Script, alone bool) (driver.Session, error) {
	return opaque.Unwrap(w.serve(alone)).Open(ctx, s, alone)
}

func watch(db *target.Target, serve func(alone bool) *target.Target) *target.Target {
	return opaque.Wrap[target.Target](driver.Driver(watched{opaque.Unwrap(db), serve}))
}

func TestMinimizeKeepsTheSignature(t *testing.T) {
	db, s := toMinimize(t, cancelledDuplicate, "rollback-by-name")
	signature := replay.Run(t.Context(), db, s).Findings[0].Signature
	least, err := replay.Minimize(t.Context(), db, s, signature)
	require.NoError(t, err)
	require.Equal(t, signature, replay.Run(t.Context(), db, least).Findings[0].Signature)
	require.Equal(t, leastCancelledDuplicate, least.String())
}

func TestMinimizeNeedsTheFinding(t *testing.T) {
	db, s := toMinimize(t, cancelledDuplicate)
	_, err := replay.Minimize(t.Context(), db, s, "")
	require.ErrorIs(t, err, replay.ErrNoFinding)

	db, s = toMinimize(t, cancelledDuplicate, "rollback-by-name")
	_, err = replay.Minimize(t.Context(), db, s, "crash")
	require.ErrorIs(t, err, replay.ErrNoFinding)
	require.ErrorContains(t, err, "index-vanished")

	db, s = toMinimize(t, "setup INSERT INTO nowhere VALUES (1)")
	_, err = replay.Minimize(t.Context(), db, s, "")
	require.ErrorContains(t, err, "inconclusive")
}

func TestMinimizeKeepsAnExpectThatIsTheFinding(t *testing.T) {
	db, s := toMinimize(t, cancelledDuplicate+"expect error 1062\n")
	least, err := replay.Minimize(t.Context(), db, s, "")
	require.NoError(t, err)
	require.Contains(t, least.String(), "expect error 1062")
	require.LessOrEqual(t, strings.Count(least.String(), "\n"), 3)
}

func TestMinimizeGoesOnAloneIfNeighboursHideTheBug(t *testing.T) {
	sound, _ := toMinimize(t, cancelledDuplicate)
	db, s := toMinimize(t, cancelledDuplicate, "rollback-by-name")
	least, err := replay.Minimize(t.Context(), watch(db, func(alone bool) *target.Target {
		if alone {
			return db
		}
		return sound
	}), s, "")
	require.NoError(t, err)
	require.Equal(t, leastCancelledDuplicate, least.String())
}

func TestMinimizeGivesTheBestSoFarOnCancel(t *testing.T) {
	db, s := toMinimize(t, cancelledDuplicate, "rollback-by-name")
	ctx, cancel := context.WithCancel(t.Context())
	runs := make(chan struct{}, 8)
	least, err := replay.Minimize(ctx, watch(db, func(bool) *target.Target {
		select {
		case runs <- struct{}{}:
		default:
			cancel()
		}
		return db
	}), s, "")
	require.NoError(t, err)
	require.Error(t, ctx.Err())
	require.Less(t, len(least.String()), len(s.String()))
	require.Equal(t, replay.Finding, replay.Run(t.Context(), db, least).Verdict)
}

func ExampleMinimize() {
	db, _ := sim.New("rollback-by-name")
	defer db.Close()
	s, _ := scenario.Parse("found.scenario", []byte(cancelledDuplicate))

	least, err := replay.Minimize(context.Background(), db, s, "")
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Print(least)
	// Output:
	// setup CREATE TABLE t (a INT)
	// submit j1 ALTER TABLE t ADD INDEX i1 (a)
	// submit j2 ALTER TABLE t ADD INDEX i1 (a)
	// cancel j2
}
