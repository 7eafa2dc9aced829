// Package shrink makes a scenario as small and as plain as a predicate allows.
// It knows nothing of databases. The predicate may be slow, so large cuts come
// first and no scenario is tried twice.
package shrink

import (
	"context"
	"slices"
	"sync"

	"github.com/ddlfuzz/ddlfuzz/internal/script"
)

// A Predicate reports whether a scenario is still of interest.
type Predicate func(ctx context.Context, s *script.Script) bool

// Config says how to shrink.
type Config struct {
	// Holds is true of the scenario that is given, and stays true of the result.
	Holds Predicate
	// Lanes is how many calls of Holds may run at once. It does not change the result.
	Lanes int
	// Guesses are smaller scenarios that the caller expects to hold, best first.
	Guesses []*script.Script
}

// A pass lists simpler variants of a scenario, the boldest first.
type pass func(s *script.Script) []*script.Script

// Script returns the simplest variant of s that it finds. If ctx ends first, that is the best so far.
func Script(ctx context.Context, s *script.Script, config Config) *script.Script {
	k := &search{holds: config.Holds, lanes: max(config.Lanes, 1), best: s, verdicts: map[string]bool{s.String(): false}}
	k.adoptFirst(ctx, append(slices.Clone(config.Guesses), withoutExpects(s)), 0)
	k.exhaust(ctx, dropGroups)
	for size := len(k.best.Ops) / 3; size > 1; size /= 2 {
		k.exhaust(ctx, dropRuns(size))
	}
	passes := []pass{
		dropLines, dropRows, dropClauses, dropTableParts, dropColumns, foldIntoSetup, plainStatements,
		plainTypes, plainDefinitions, plainActors, dropPairs, earlierPhases,
	}
	// Stop once every pass in a row has found nothing in the present scenario.
	for i, idle := 0, 0; idle < len(passes) && ctx.Err() == nil; i = (i + 1) % len(passes) {
		idle++
		if k.exhaust(ctx, passes[i]) {
			idle = 0
		}
	}
	k.exhaust(ctx, canonicalForms)
	return k.best
}

type search struct {
	holds Predicate
	lanes int
	best  *script.Script
	// verdicts remembers each text tried. One that was adopted turns false, which rules out cycles.
	verdicts map[string]bool
}

// exhaust goes once through a pass, and reports whether it gained anything. After a
// gain it goes on from the same place, as the variants before that have just failed.
func (k *search) exhaust(ctx context.Context, p pass) (gained bool) {
	for from := 0; ; gained = true {
		if from = k.adoptFirst(ctx, p(k.best), from); from < 0 {
			return gained
		}
	}
}

// adoptFirst takes the first variant at or after from that holds, and returns its place or -1.
func (k *search) adoptFirst(ctx context.Context, variants []*script.Script, from int) int {
	for i := from; i < len(variants); i++ {
		text := variants[i].String()
		if _, tried := k.verdicts[text]; !tried {
			if ctx.Err() != nil {
				break
			}
			k.try(ctx, variants[i:])
		}
		if k.verdicts[text] {
			k.best, k.verdicts[text] = variants[i], false
			return i
		}
	}
	return -1
}

// try judges as many of the untried variants as there are lanes.
func (k *search) try(ctx context.Context, variants []*script.Script) {
	var wg sync.WaitGroup
	held := map[string]*bool{}
	for i := 0; i < len(variants) && len(held) < k.lanes; i++ {
		text := variants[i].String()
		if _, tried := k.verdicts[text]; tried {
			continue
		}
		k.verdicts[text] = false
		if len(variants[i].Ops) > 0 {
			verdict := new(bool)
			held[text] = verdict
			wg.Go(func() { *verdict = k.holds(ctx, variants[i]) })
		}
	}
	wg.Wait()
	for text, verdict := range held {
		k.verdicts[text] = *verdict
	}
}
