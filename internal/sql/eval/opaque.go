package eval

import (
	"strconv"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

// An opaque cell stands for a value that is not known. A real value that is spelt so merely counts as unknown.
const (
	opaqueMark   = "\x00opaque "
	nullableMark = opaqueMark + "or null "
)

// Opaque returns a cell for an unknown value. Two with different tags are different cells, which may yet hold one value.
func Opaque(tag int, mayBeNull bool) trace.Cell {
	if mayBeNull {
		return trace.Cell{Text: nullableMark + strconv.Itoa(tag)}
	}
	return trace.Cell{Text: opaqueMark + strconv.Itoa(tag)}
}

// IsOpaque reports whether c stands for an unknown value.
func IsOpaque(c trace.Cell) bool { return strings.HasPrefix(c.Text, opaqueMark) }

// MayBeNull reports whether c is NULL, or is opaque and could be.
func MayBeNull(c trace.Cell) bool { return c.Null || strings.HasPrefix(c.Text, nullableMark) }
