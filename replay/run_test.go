package replay_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/target"
)

const oneBuild = "setup CREATE TABLE t (a INT)\nsubmit j1 ALTER TABLE t ADD INDEX i (a)\n"

// ailment is what goes wrong in one run on an ailing target.
type ailment struct {
	sticks, drops bool
	crash         *trace.Crash
}

// ailing passes for a server whose runs have these ailments in turn, and then none.
type ailing struct {
	driver.Driver
	ailments []ailment
	alone    []bool
}

func (a *ailing) Info() driver.Info {
	info := a.Driver.Info()
	info.Deterministic = false
	return info
}

func (a *ailing) Open(ctx context.Context, s *script.Script, alone bool) (driver.Session, error) {
	session, err := a.Driver.Open(ctx, s, alone)
	if a.alone = append(a.alone, alone); err != nil || len(a.alone) > len(a.ailments) {
		return session, err
	}
	return ailingSession{session, a.ailments[len(a.alone)-1]}, nil
}

type ailingSession struct {
	driver.Session
	ailment
}

func (s ailingSession) Step(ctx context.Context, job string) (driver.Reply, error) {
	switch {
	case s.drops:
		return driver.Reply{}, errors.New("connection lost")
	case s.sticks:
		return driver.Reply{Outcome: trace.Stuck}, nil
	}
	return s.Session.Step(ctx, job)
}

func (s ailingSession) Crash(context.Context) *trace.Crash { return s.crash }

func TestRunOnAnAilingServer(t *testing.T) {
	stuck, killed := ailment{sticks: true}, ailment{drops: true, crash: &trace.Crash{Died: true, Log: "signal: killed"}}
	for name, c := range map[string]struct {
		ailments []ailment
		verdict  replay.Verdict
		kinds    []oracle.Kind
		alone    []bool
	}{
		"well":                      {nil, replay.Pass, nil, []bool{false}},
		"stuck once":                {[]ailment{stuck}, replay.Pass, nil, []bool{false, true}},
		"stuck alone too":           {[]ailment{stuck, stuck}, replay.Finding, []oracle.Kind{oracle.JobStuck}, []bool{false, true}},
		"stuck once, with a panic":  {[]ailment{{sticks: true, crash: &trace.Crash{}}}, replay.Finding, []oracle.Kind{oracle.Crash}, []bool{false, true}},
		"stuck, then out of reach":  {[]ailment{stuck, {drops: true}}, replay.Inconclusive, nil, []bool{false, true}},
		"out of reach":              {[]ailment{{drops: true}}, replay.Inconclusive, nil, []bool{false}},
		"dead of a panic":           {[]ailment{{drops: true, crash: &trace.Crash{Died: true, Log: "panic: nil map"}}}, replay.Finding, []oracle.Kind{oracle.Crash}, []bool{false}},
		"killed":                    {[]ailment{killed}, replay.Inconclusive, nil, []bool{false, true}},
		"killed each time":          {[]ailment{killed, killed}, replay.Finding, []oracle.Kind{oracle.Crash}, []bool{false, true}},
		"stalled, then killed":      {[]ailment{{sticks: true, crash: killed.crash}}, replay.Inconclusive, nil, []bool{false, true}},
		"stuck once, then killed":   {[]ailment{stuck, killed}, replay.Inconclusive, nil, []bool{false, true, true}},
		"killed, then out of reach": {[]ailment{killed, {drops: true}}, replay.Inconclusive, nil, []bool{false, true}},
	} {
		t.Run(name, func(t *testing.T) {
			db, s := toMinimize(t, oneBuild+"expect ok")
			server := &ailing{Driver: opaque.Unwrap(db), ailments: c.ailments}
			result := replay.Run(t.Context(), opaque.Wrap[target.Target](driver.Driver(server)), s, replay.Shared())
			var kinds []oracle.Kind
			for _, f := range result.Findings {
				kinds = append(kinds, f.Kind)
			}
			require.Equal(t, c.verdict, result.Verdict, result.Reason)
			require.Equal(t, c.kinds, kinds)
			require.Equal(t, c.alone, server.alone)
		})
	}
}

func TestRunSaysWhyItCannotTell(t *testing.T) {
	for text, why := range map[string]string{
		"setup INSERT INTO t VALUES (1)": "line 1: the server refused the setup: error 1146",
		oneBuild + "exec c1 SHOW TABLES": "line 3: sim lacks the ability raw-sql",
	} {
		db, s := toMinimize(t, text)
		result := replay.Run(t.Context(), db, s)
		require.Equal(t, replay.Inconclusive, result.Verdict)
		require.Contains(t, result.Reason, why)
		require.Empty(t, result.Findings)
		require.NotNil(t, result.History)
	}
}

func TestStrictNeedsEveryPhaseButHidesNoFinding(t *testing.T) {
	const backwards = oneBuild + "advance j1 backfill\nadvance j1 write-only\n"
	db, s := toMinimize(t, backwards)
	require.Equal(t, replay.Pass, replay.Run(t.Context(), db, s).Verdict)
	require.Contains(t, replay.Run(t.Context(), db, s, replay.Strict()).Reason, "line 4: advance j1 write-only did not reach its phase")
	db, s = toMinimize(t, backwards+"exec c1 DELETE FROM t\nexpect error 1062")
	require.Equal(t, replay.Finding, replay.Run(t.Context(), db, s, replay.Strict()).Verdict)
}

func TestAnInterruptedRunIsInconclusive(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	db, s := toMinimize(t, oneBuild)
	require.Equal(t, replay.Inconclusive, replay.Run(ctx, db, s).Verdict)
}
