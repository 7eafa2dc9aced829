package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

const barSteps = 1000

// display shows a campaign's progress: one live line on a terminal, and plain lines elsewhere.
type display struct {
	out  io.Writer
	live *mpb.Progress
	bar  *mpb.Bar

	mu     sync.Mutex
	status string
	// Plain lines come ever more rarely, so that a night's log stays short.
	due time.Time
	gap time.Duration
}

func newDisplay(w io.Writer, bounded bool) *display {
	d := &display{out: w, gap: 2 * time.Second, due: time.Now().Add(2 * time.Second), status: "starting"}
	if file, ok := w.(*os.File); !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return d
	}
	var filler mpb.BarFillerBuilder = mpb.SpinnerStyle().PositionLeft()
	if bounded {
		filler = mpb.BarStyle()
	}
	d.live = mpb.New(mpb.WithOutput(w))
	d.out = d.live
	d.bar = d.live.New(barSteps, filler, mpb.BarWidth(24), mpb.PrependDecorators(decor.Any(func(decor.Statistics) string {
		d.mu.Lock()
		defer d.mu.Unlock()
		return d.status
	})))
	return d
}

func (d *display) update(p campaign.Progress) {
	status := fmt.Sprintf("%s  %s, %s/s  coverage %d  findings %d", seconds(p.Seconds).Round(time.Second),
		plural(p.Scenarios, "scenario"), rate(float64(p.Scenarios)/max(p.Seconds, 0.001)), p.Coverage, p.Findings)
	for _, extra := range []struct {
		name string
		n    int64
	}{{"known", int64(p.Known)}, {"in triage", int64(p.Triaging)}, {"inconclusive", p.Inconclusive}} {
		if extra.n > 0 {
			status += fmt.Sprintf(", %d %s", extra.n, extra.name)
		}
	}
	if p.Finishing {
		status += "  (finishing)"
	}
	if d.bar != nil {
		// A full bar would stop being drawn while triage goes on.
		d.bar.SetCurrent(min(int64(p.Done*barSteps), barSteps-1))
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.status = status
	if d.bar == nil && time.Now().After(d.due) {
		fmt.Fprintln(d.out, status)
		d.gap = min(2*d.gap, 30*time.Second)
		d.due = time.Now().Add(d.gap)
	}
}

func (d *display) close() {
	if d.bar != nil {
		d.bar.Abort(true)
		d.live.Wait()
	}
}

func (d *display) logger() *slog.Logger { return slog.New(lineHandler{d}) }

// lineHandler prints each record's message as a line of its own, above the live one.
type lineHandler struct{ *display }

func (h lineHandler) Enabled(context.Context, slog.Level) bool { return true }
func (h lineHandler) WithAttrs([]slog.Attr) slog.Handler       { return h }
func (h lineHandler) WithGroup(string) slog.Handler            { return h }

func (h lineHandler) Handle(_ context.Context, r slog.Record) error {
	if h.bar == nil {
		// The live display has a lock of its own, under which it asks for the status.
		h.mu.Lock()
		defer h.mu.Unlock()
	}
	_, err := fmt.Fprintln(h.out, printable.Text(r.Message))
	return err
}
