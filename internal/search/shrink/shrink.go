// Package shrink makes a scenario as small and as plain as a predicate allows.
// It knows nothing of databases. The predicate may be slow, so large cuts come
// first and no scenario is tried twice.
package shrink

import (
	"context"
	"sync"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// A Predicate reports whether a scenario is still of interest.
type Predicate func(ctx context.Context, s *script.Script) bool

// Config says how to shrink.
type Config struct {
	// Holds is true of the scenario that is given, and stays true of the result.
	Holds Predicate
	// Lanes is how many calls of Holds may run at once. It does not change the result.
	Lanes int
	// Guess, if set, returns smaller variants that the caller expects to hold, the simplest first.
	Guess func(s *script.Script) []*script.Script
	// Worth, if set, makes the search a rough one. It tries only the variants of the best so far
	// that Worth accepts, and does not make again an edit that failed before some other gain.
	// It knows the operations by their Line, so those must differ.
	Worth func(best, variant *script.Script) bool
}

// A pass lists simpler variants of a scenario, the simplest first.
type pass func(s *script.Script) []*script.Script

// Script returns the simplest variant of s that it finds. If ctx ends first, that is the best so far.
func Script(ctx context.Context, s *script.Script, config Config) *script.Script {
	k := &search{holds: config.Holds, lanes: max(config.Lanes, 1), best: s, verdicts: map[string]bool{s.String(): false}}
	if config.Worth != nil {
		k.rough = &rough{worth: config.Worth, failed: map[string]bool{}}
	}
	guess := func() {
		if config.Guess != nil {
			k.adoptFirst(ctx, kept(config.Guess(k.best), func(v *script.Script) bool { return len(v.Ops) < len(k.best.Ops) }), 0)
		}
	}
	k.adoptFirst(ctx, withoutNodeFaults(k.best), 0)
	guess()
	k.exhaust(ctx, func(s *script.Script) []*script.Script {
		return []*script.Script{tidied(withoutExpects(s)), withoutExpects(s)}
	})
	k.adoptFirst(ctx, likelyCores(k.best), 0)
	k.exhaust(ctx, dropGroups)
	for size := len(k.best.Ops) / 3; size > 1; size /= 2 {
		if k.exhaust(ctx, dropRuns(size)) {
			guess()
		}
	}
	k.exhaust(ctx, rawBulkCuts, bulkCuts)
	// The cuts are tried again after any gain. The lesser passes are, only if that frees something more.
	cuts := []pass{dropLines, eachRaw(fewerRawRows), dropRows, dropJobVariables, dropRawTableParts, dropClauses, dropTableParts, dropColumns}
	k.exhaust(ctx, cuts...)
	for more := true; more; more = k.exhaust(ctx, cuts...) {
		// Raw statements come first, since the other passes take over those that fall within the subset.
		k.exhaust(ctx, eachRaw(plainerRaw), plainRawTypes, plainRawDefinitions)
		k.exhaust(ctx, foldIntoSetup, plainStatements, plainTypes, plainDefinitions, fewerNodesAndClients, withoutNodeFaults, dropPairs, earlierPhases)
		guess()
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
	// rough is nil in a full search.
	rough *rough
}

// exhaust goes once through each pass, and reports whether it gained anything. After
// a gain it goes on from the same place, as the variants before that have just failed.
func (k *search) exhaust(ctx context.Context, passes ...pass) bool {
	before := k.best
	for _, p := range passes {
		for from := 0; from >= 0 && ctx.Err() == nil; {
			from = k.adoptFirst(ctx, p(k.best), from)
		}
	}
	return k.best != before
}

// adoptFirst takes the first variant at or after from that holds, and returns its place or -1.
func (k *search) adoptFirst(ctx context.Context, variants []*script.Script, from int) int {
	// Once a tidy scenario has held, what a cut leaves idle goes with it.
	tidy := k.rough != nil && len(tidied(k.best).Ops) == len(k.best.Ops)
	for i := from; i < len(variants); i++ {
		if tidy {
			variants[i] = tidied(variants[i])
		}
		text := variants[i].String()
		if _, tried := k.verdicts[text]; !tried {
			if ctx.Err() != nil {
				break
			}
			if k.rough != nil && k.rough.skips(k.best, variants[i]) {
				continue
			}
			if k.try(ctx, variants[i:]); k.rough != nil && !k.verdicts[text] {
				k.rough.noteFailure(k.best, variants[i])
			}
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
