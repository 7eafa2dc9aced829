package feature

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// OfType returns the feature that has a column type's name. The set is empty for a type that every target has.
func OfType(k ast.TypeKind) Set {
	if k.Info().Use.Chance == 0 {
		return Set{}
	}
	return Of(Feature(slices.Index(names[:], strings.ToLower(k.Info().Names[0]))))
}

// Types returns the features of all column types.
func Types() (set Set) {
	for _, k := range ast.TypeKinds() {
		set = set.Union(OfType(k))
	}
	return set
}
