// Package spelling suggests the word that a typo was meant to be.
package spelling

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// longest bounds the quadratic comparison. Nothing longer is a mistyped word.
const longest = 64

// Hint returns `; did you mean "WORD"?` for the nearest of words, or "" if none is near.
func Hint(typo string, words []string) string {
	if len(typo) > longest {
		return ""
	}
	typo = strings.ToLower(typo)
	best, least := "", max(2, len(typo)/3)+1
	for _, word := range words {
		if len(word) > longest {
			continue
		}
		lower := strings.ToLower(word)
		distance := levenshtein.ComputeDistance(typo, lower)
		if len(typo) >= 3 && (strings.HasPrefix(lower, typo) || strings.HasPrefix(typo, lower)) {
			distance = min(distance, 2)
		}
		if distance < least && distance < max(len(typo), len(word)) {
			best, least = word, distance
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}
