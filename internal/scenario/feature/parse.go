package feature

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/ddlfuzz/ddlfuzz/internal/text/spelling"
)

// Parse returns the set of the features that a person has named. Each of typed may be a list with commas.
// Letter case does not matter, and a space or an underscore may stand for a dash.
func Parse(typed []string) (Set, error) {
	var set Set
	for name := range strings.SplitSeq(strings.Join(typed, ","), ",") {
		parts := wordsOf(name)
		if strings.TrimSpace(name) == "" {
			continue // a script that joins names leaves a spare comma
		}
		i := slices.Index(names[:], strings.Join(parts, "-"))
		if i < 0 {
			return set, fmt.Errorf("unknown feature %.80q%s", strings.TrimSpace(name), suggestion(name))
		}
		set = set.With(Feature(i))
	}
	return set, nil
}

func wordsOf(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// suggestion looks for a list without its commas, or a lost plural, then for the typed words in the names or in what they stand for, and then for a typo.
func suggestion(typed string) string {
	const mostShown = 12
	if several := strings.Fields(strings.ToLower(typed)); len(several) > 1 && allAmong(several, names[:]) {
		return fmt.Sprintf("; did you mean %q?", strings.Join(several, ","))
	}
	parts := wordsOf(typed)
	if plural := strings.Join(parts, "-") + "s"; slices.Contains(names[:], plural) {
		return fmt.Sprintf("; did you mean %q?", plural)
	}
	for _, text := range []func(Feature) string{Feature.String, Feature.About} {
		var fitting []string
		for f := range count {
			if len(strings.Join(parts, "")) > 2 && allAmong(parts, wordsOf(text(f))) {
				fitting = append(fitting, fmt.Sprintf("%q", f))
			}
		}
		if last := len(fitting) - 1; last > 0 && last < mostShown {
			return "; did you mean " + strings.Join(fitting[:last], ", ") + " or " + fitting[last] + "?"
		} else if last == 0 {
			return "; did you mean " + fitting[0] + "?"
		}
	}
	if hint := spelling.Hint(strings.Join(parts, "-"), names[:]); hint != "" {
		return hint
	}
	return `; "ddlfuzz features" lists them`
}

func allAmong(wanted, list []string) bool {
	return !slices.ContainsFunc(wanted, func(word string) bool { return !slices.Contains(list, word) })
}
