package ast

import (
	"strings"
	"unicode"
)

// Verb returns the statement's first word, in upper case.
func (s *Raw) Verb() string {
	text := strings.TrimLeft(s.Text, "( \t\n")
	if end := strings.IndexFunc(text, func(r rune) bool { return !unicode.IsLetter(r) }); end >= 0 {
		text = text[:end]
	}
	return strings.ToUpper(text)
}
