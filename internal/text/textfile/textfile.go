// Package textfile turns the bytes of a file that people type into text.
package textfile

import (
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode reads UTF-8, or UTF-16 after a byte-order mark, and drops the mark.
// Damaged UTF-16 gives U+FFFD, and bytes that are not UTF-8 stay as they are.
func Decode(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // neither decoder fails
	return string(text)
}
