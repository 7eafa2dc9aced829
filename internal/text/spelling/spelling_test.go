package spelling_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddlfuzz/ddlfuzz/internal/text/spelling"
)

func TestHint(t *testing.T) {
	words := []string{"setup", "step", "exec", "lag", "flip-owner"}
	for typo, want := range map[string]string{"SETPU": "setup", "stp": "step", "execute": "exec", "flip": "flip-owner"} {
		assert.Equal(t, `; did you mean "`+want+`"?`, spelling.Hint(typo, words))
	}
	for _, far := range []string{"", "x", "teleport"} {
		assert.Empty(t, spelling.Hint(far, words))
	}
}
