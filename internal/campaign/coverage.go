package campaign

import (
	"context"
	"slices"
	"sync"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/corpusdir"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/search/guide"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/target"
)

// Measure runs a corpus on t, and returns the coverage of the scenarios that
// may be pruned: those that pass, and whose files are named after their hash.
func Measure(ctx context.Context, t *target.Target, corpus corpusdir.Dir) ([]corpusdir.Entry, error) {
	keys, err := corpus.Keys()
	if err != nil {
		return nil, err
	}
	entries := make([]corpusdir.Entry, len(keys))
	lanes := make(chan struct{}, max(opaque.Unwrap(t).Info().Lanes, 1))
	var runs sync.WaitGroup
	defer runs.Wait()
	for i, key := range keys {
		s, err := corpus.Get(key)
		if err != nil {
			return nil, err
		}
		if corpusdir.Key(s) != key {
			continue
		}
		lanes <- struct{}{}
		runs.Go(func() {
			defer func() { <-lanes }()
			if result := runOn(ctx, opaque.Unwrap(t), s, false); result.Verdict == replay.Pass {
				entries[i] = corpusdir.Entry{Key: key, Tuples: guide.Tuples(opaque.Unwrap(result.History))}
			}
		})
	}
	runs.Wait()
	return slices.DeleteFunc(entries, func(e corpusdir.Entry) bool { return e.Key == "" }), ctx.Err()
}
