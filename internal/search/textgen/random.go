package textgen

import (
	"math/rand/v2"
	"slices"
	"strings"
)

// random is the source of every choice.
type random struct{ *rand.Rand }

func (d random) chance(percent int) bool { return d.IntN(100) < percent }

// between returns a number from low to high, both included.
func (d random) between(low, high int) int { return low + d.IntN(high-low+1) }

// maybe returns text, with a chance in a hundred, or else nothing.
func (d random) maybe(percent int, text string) string { return when(d.chance(percent), text) }

// oneOf returns the zero value if there is nothing to choose from.
func oneOf[T any](d random, items ...T) (chosen T) {
	if len(items) == 0 {
		return chosen
	}
	return items[d.IntN(len(items))]
}

// weighted reports false if no item has any weight.
func weighted[T any](d random, items []T, weight func(T) int) (chosen T, ok bool) {
	total := 0
	for _, item := range items {
		if w := weight(item); w > 0 {
			if total += w; d.IntN(total) < w {
				chosen = item
			}
		}
	}
	return chosen, total > 0
}

func shuffled[T any](d random, items []T) []T {
	items = slices.Clone(items)
	d.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func without[T comparable](items []T, gone ...T) []T {
	return where(items, func(item T) bool { return !slices.Contains(gone, item) })
}

func share[T comparable](a, b []T) bool { return len(without(a, b...)) < len(a) }

// list spells each item, with commas between.
func list[T any](items []T, spell func(T) string) string {
	return strings.Join(mapped(items, spell), ", ")
}

func mapped[T, U any](items []T, f func(T) U) (all []U) {
	for _, item := range items {
		all = append(all, f(item))
	}
	return all
}

func when(cond bool, text string) string {
	if cond {
		return text
	}
	return ""
}
