package conformance

import (
	"context"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

// ReferenceBugs returns the simulator's defects that TiDB at commit 042a332aae (2024-12) really has.
func ReferenceBugs() []string {
	return []string{
		"rollback-by-name", "temp-log-overwritten", "collation-not-rechecked", "new-index-old-snapshot",
		"any-row-holds-key", "dropped-column-stays-unique", "old-column-abandoned", "marker-outlives-update",
		"ignore-counts-marker", "update-checks-stale-entry", "check-at-old-snapshot", "temp-entry-trusted",
		"merge-checks-last-index", "renamed-column-old-snapshot", "stale-marker-trusted",
		"definition-from-submit", "rollback-clears-not-null", "unconverted-row-default", "rollback-abandons-index",
		"lookup-mixes-versions", "merge-overtakes-delete",
	}
}

// Class says how a real history stands to the simulator's.
type Class string

// The classes.
const (
	// Agrees: the simulator with no defect gives the same history.
	Agrees Class = "agrees"
	// ListedBug: it does so with some of ReferenceBugs switched on.
	ListedBug Class = "agrees but for a listed bug"
	// Racy: the two part at or after a step whose outcome the server leaves to timing.
	Racy Class = "parts after a race"
	// Differs: they part for no known reason.
	Differs Class = "differs"
)

// Verdict is the class of one history, with what explains it.
type Verdict struct {
	Class Class
	Bugs  []string
	// Retimed is set if the moment at which a job left the queue was copied from the server.
	Retimed    bool
	Difference *Difference
}

// Classify runs on the simulator what a real history ran.
func Classify(ctx context.Context, server *trace.Trace) (Verdict, error) {
	with := func(defects []string) (Verdict, error) {
		db, err := sim.New(defects...)
		if err != nil {
			return Verdict{}, err
		}
		d, retimed := follow(ctx, opaque.Unwrap(db), server)
		return Verdict{Class: Agrees, Bugs: defects, Retimed: retimed, Difference: d}, nil
	}
	if v, err := with(nil); err != nil || v.Difference == nil {
		return v, err
	}
	v, err := with(ReferenceBugs())
	if err != nil || v.Difference != nil {
		if v.Class, v.Bugs = Differs, nil; err == nil && raced(server.Steps[:min(v.Difference.Step+1, len(server.Steps))]) {
			v.Class = Racy
		}
		return v, err
	}
	for i := len(v.Bugs) - 1; i >= 0; i-- {
		if fewer, err := with(slices.Delete(slices.Clone(v.Bugs), i, i+1)); err == nil && fewer.Difference == nil {
			v = fewer
		}
	}
	v.Class = ListedBug
	return v, nil
}

// raced reports whether a lock was released while two or more waited, since nothing says who then goes first.
func raced(steps []trace.Step) bool {
	waiting := map[string]bool{}
	for _, step := range steps {
		before, woke := len(waiting), false
		if step.Op.Verb == script.Exec && step.Outcome == trace.Blocked {
			waiting["client "+step.Op.Client] = true
		}
		for _, u := range step.Updates {
			for _, a := range u.Arrivals {
				delete(waiting, "client "+a.Client)
				woke = true
			}
			for _, j := range u.Jobs {
				if j.WaitsForLock {
					waiting["job "+j.Name] = true
				} else {
					woke = woke || waiting["job "+j.Name]
					delete(waiting, "job "+j.Name)
				}
			}
		}
		if woke && before > 1 {
			return true
		}
	}
	return false
}
