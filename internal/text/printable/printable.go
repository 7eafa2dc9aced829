// Package printable prepares a scenario's or a server's text for people. It writes control
// characters as Go escapes, so that the text can neither steer a terminal nor make a document binary.
package printable

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Text escapes control characters but for tabs and line feeds, the marks that
// reorder text on a screen, and bytes that are not UTF-8.
func Text(text string) string {
	var b strings.Builder
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		piece := text[:size]
		if unicode.IsControl(r) && r != '\t' && r != '\n' || unicode.Is(unicode.Bidi_Control, r) || !utf8.ValidString(piece) {
			piece = strings.Trim(strconv.Quote(piece), `"`)
		}
		b.WriteString(piece)
		text = text[size:]
	}
	return b.String()
}

// Line escapes line feeds too, so that the text cannot forge a line.
func Line(text string) string { return strings.ReplaceAll(Text(text), "\n", `\n`) }
