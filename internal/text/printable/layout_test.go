package printable

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestLayout(t *testing.T) {
	assert.Equal(t, "a b", OneLine(" a\n\tb "))
	assert.Equal(t, "aé", Clip("aé", 3))
	assert.Equal(t, "a…", Clip("aé", 2))
	assert.Empty(t, Indent(""))
	assert.Equal(t, "    a\n    \\a\n", Indent("a\n\a\n"))
	assert.Equal(t, "1 row, 0 rows", Plural(1, "row")+", "+Plural(0, "row"))
	for word, want := range map[string]string{"sim:a,b": "sim:a,b", "été/x@1": "été/x@1", "": "''", "it's $x": `'it'\''s $x'`} {
		assert.Equal(t, want, ShellWord(word))
	}
}
