package printable

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOnlyWhatAScreenWouldObeyIsEscaped(t *testing.T) {
	const plain = "a\t\"é\" \\ 表 \uFFFD\n"
	assert.Equal(t, plain, Text(plain))
	assert.Equal(t, `\x00\x1b[2J\a\r\x7f\u009b\u202e\xff`, Text("\x00\x1b[2J\a\r\x7f\u009b\u202e\xff"))
	assert.Equal(t, `a\nb`, Line("a\nb"))
}
