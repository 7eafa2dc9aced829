package migration

import (
	"math/rand/v2"
	"slices"
	"strings"
)

func where[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}

func mapped[T, U any](items []T, f func(T) U) (all []U) {
	for _, item := range items {
		all = append(all, f(item))
	}
	return all
}

// firstOf returns the zero value if no item is such.
func firstOf[T any](items []T, such func(T) bool) (first T) {
	if i := slices.IndexFunc(items, such); i >= 0 {
		return items[i]
	}
	return first
}

// distinct keeps the first of each item.
func distinct[T comparable](items []T) []T {
	seen := map[T]bool{}
	return where(items, func(item T) bool {
		defer func() { seen[item] = true }()
		return !seen[item]
	})
}

func share[T comparable](a, b []T) bool {
	return slices.ContainsFunc(a, func(item T) bool { return slices.Contains(b, item) })
}

// list spells each item, with commas between.
func list[T any](items []T, spell func(T) string) string {
	return strings.Join(mapped(items, spell), ", ")
}

func when(cond bool, text string) string {
	if cond {
		return text
	}
	return ""
}

func chance(rng *rand.Rand, percent int) bool { return rng.IntN(100) < percent }

// oneOf returns the zero value if there is nothing to choose from.
func oneOf[T any](rng *rand.Rand, items ...T) (chosen T) {
	if len(items) == 0 {
		return chosen
	}
	return items[rng.IntN(len(items))]
}

func shuffled[T any](rng *rand.Rand, items []T) []T {
	items = slices.Clone(items)
	rng.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}
