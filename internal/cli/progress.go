package cli

import (
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

const barSteps = 1000

// showProgress shows a campaign's progress until stop is called: one live line on a terminal, and plain lines elsewhere.
func showProgress(n *notices, w io.Writer, bounded bool) (update func(campaign.Progress), stop func()) {
	if isTerminal(w) && os.Getenv("TERM") != "dumb" {
		return liveProgress(n, w, bounded)
	}
	// Plain lines come ever more rarely, so that a night's log stays short.
	gap, last := 2*time.Second, time.Now()
	return func(p campaign.Progress) {
		if time.Since(last) > gap {
			n.say(statusLine(p))
			gap, last = min(2*gap, 30*time.Second), time.Now()
		}
	}, func() {}
}

func liveProgress(n *notices, w io.Writer, bounded bool) (update func(campaign.Progress), stop func()) {
	var filler mpb.BarFillerBuilder = mpb.SpinnerStyle().PositionLeft()
	if bounded {
		filler = mpb.BarStyle()
	}
	var status atomic.Value
	status.Store("starting")
	live := mpb.New(mpb.WithOutput(w))
	bar := live.New(barSteps, filler, mpb.BarWidth(24), mpb.PrependDecorators(decor.Any(func(decor.Statistics) string { return status.Load().(string) })))
	n.redirect(live) // which prints them above the live line
	update = func(p campaign.Progress) {
		// A full bar would stop being drawn while triage goes on.
		bar.SetCurrent(min(int64(p.Done*barSteps), barSteps-1))
		status.Store(statusLine(p))
	}
	return update, func() {
		n.redirect(w)
		bar.Abort(true)
		live.Wait()
	}
}

func statusLine(p campaign.Progress) string {
	status := fmt.Sprintf("%s  %s, %s/s  coverage %d  findings %d new", seconds(p.Seconds).Round(time.Second),
		printable.Plural(p.Scenarios, "scenario"), rate(float64(p.Scenarios)/max(p.Seconds, 0.001)), p.Coverage, p.Findings)
	for _, extra := range []struct {
		name string
		n    int64
	}{{"known", int64(p.Known)}, {"older", int64(p.Older)}, {"in triage", int64(p.Triaging)}, {"inconclusive", p.Inconclusive}} {
		if extra.n > 0 {
			status += fmt.Sprintf(", %d %s", extra.n, extra.name)
		}
	}
	if p.Finishing {
		status += "  (finishing)"
	}
	return status
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}
