package feature_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// A type with no feature would be given to every target, the simulator too.
func TestEachTypeButTheFirstFewHasAFeatureOfItsName(t *testing.T) {
	for _, kind := range ast.TypeKinds() {
		want := ""
		if kind > ast.Varchar {
			want = strings.ToLower(kind.Info().Names[0])
		}
		assert.Equal(t, want, feature.OfType(kind).String())
	}
}
