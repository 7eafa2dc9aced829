package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/health"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/leftover"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

// notices prints, a line at a time, what happens to a target or a campaign. As a log's handler it prints only the messages.
type notices struct {
	mu  sync.Mutex
	out io.Writer
}

func (n *notices) say(message string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	fmt.Fprintln(n.out, printable.Text(message))
}

func (n *notices) redirect(w io.Writer) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.out = w
}

func (n *notices) Enabled(context.Context, slog.Level) bool { return true }
func (n *notices) WithAttrs([]slog.Attr) slog.Handler       { return n }
func (n *notices) WithGroup(string) slog.Handler            { return n }

func (n *notices) Handle(_ context.Context, r slog.Record) error {
	n.say(r.Message)
	return nil
}

// afterInterrupt says why the program has not ended soon after Ctrl-C, unless stop is called first.
func (n *notices) afterInterrupt(ctx context.Context, target string) (stop func()) {
	stopped := make(chan struct{})
	disarm := context.AfterFunc(ctx, func() {
		select {
		case <-stopped:
		case <-time.After(health.Slow / 2):
			n.say("interrupted; waiting to clean up on " + target + ". A second Ctrl-C ends ddlfuzz at once")
		}
	})
	return func() { disarm(); close(stopped) }
}

// unmatchedLeftovers names the earlier records that opening the target did not settle, since they are another server's.
func (n *notices) unmatchedLeftovers(store *leftover.Store) {
	for _, r := range store.Unmatched() {
		n.say(fmt.Sprintf("an earlier run left %s on the server that was then at %s. This target is another, so they stay; to forget them, delete %s",
			r, r.Address, store.File(r.Name)))
	}
}
