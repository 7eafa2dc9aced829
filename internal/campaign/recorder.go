package campaign

import (
	"context"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/usage"
	"github.com/ddlfuzz/ddlfuzz/internal/history/selfcheck"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/target"
)

// Recorder keeps a run folder for scenarios that something else chooses and runs, such as "go test -fuzz".
// It runs nothing itself, and leaves the findings to a Run with TriageOnly. It is not safe for concurrent use.
type Recorder struct {
	c     *campaign
	saved time.Time
}

// NewRecorder begins or continues the folder's campaign on t.
func NewRecorder(folder *rundir.Folder, t *target.Target, noSeeds bool) (*Recorder, error) {
	c := &campaign{
		Config: Config{Target: t, NoSeeds: noSeeds, NoTriage: true, Lanes: 1, Log: slog.New(slog.DiscardHandler)},
		info:   opaque.Unwrap(t).Info(), folder: folder, abort: func() {},
	}
	c.changed = sync.NewCond(&c.mu)
	if err := c.resume(context.Background()); err != nil {
		return nil, err
	}
	folder.Run.Unspent, folder.Run.WhyInconclusive = nil, unfinished
	c.before, c.began, c.ownBefore = folder.Run.Figures, time.Now(), usage.Self()
	return &Recorder{c: c}, nil
}

// Record counts a run of s, and saves it if it failed. The first with each symptom is listed
// with its history, and the others are pending. So is one that was cut short, as its job may be stuck.
func (r *Recorder) Record(s *script.Script, result replay.Result, cutShort bool) error {
	c := r.c
	if result.Verdict == replay.Inconclusive {
		if c.countInconclusive(s, false, result.Reason); cutShort {
			r.postpone(s)
		}
	} else {
		record := opaque.Unwrap(result.History)
		feedback := c.guide.Observe(s, record)
		c.count(record, feedback, true)
		c.countChecks(selfcheck.Cover(record), result.Verdict)
		c.fail(c.saveScenario(input{script: s}, feedback))
	}
	if result.Verdict == replay.Finding {
		if f := c.newHit(s, result, nil); c.isNew(f) {
			c.fail(c.folder.Put(f))
		} else {
			r.postpone(f.Scenario)
		}
	}
	if time.Since(r.saved) < saveEvery {
		return c.failure
	}
	return r.Save()
}

// seenHeader says when a pending scenario ran, which may be long before its triage.
const seenHeader, seenFormat = "seen", "after %g s and %d scenarios"

func (r *Recorder) postpone(s *script.Script) {
	seen := script.Header{Key: seenHeader, Value: fmt.Sprintf(seenFormat, math.Round(r.c.seconds()*10)/10, r.c.folder.Run.Scenarios)}
	_, _, err := r.c.folder.Pending().Put(&script.Script{Headers: append(slices.Clip(s.Headers), seen), Ops: s.Ops})
	r.c.fail(err)
}

// backdate gives a hit the time at which its scenario first ran, if a Recorder has noted that.
func backdate(hit *rundir.Finding) *rundir.Finding {
	_, _ = fmt.Sscanf(hit.Original.Header(seenHeader), seenFormat, &hit.FirstSeenSeconds, &hit.FirstSeenScenario)
	return hit
}

// Save writes the figures, which Record does only now and then.
func (r *Recorder) Save() error {
	r.c.refresh()
	r.c.fail(r.c.folder.Save())
	r.saved = time.Now()
	return r.c.failure
}
