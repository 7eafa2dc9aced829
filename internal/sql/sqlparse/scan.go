package sqlparse

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Kind is the class of a piece of SQL text.
type Kind uint8

// The kinds of piece.
const (
	Space      Kind = iota // blanks within a line
	Newline                // one line feed
	Comment                // a comment that the server ignores
	Directive              // the opening of a hint or an executable comment, whose inside is SQL
	Word                   // a keyword or a bare name
	Backquoted             // a name in backquotes
	Text                   // a string, in single or double quotes
	Number                 // digits, with or without a fraction
	Variable               // @name or @@name
	Symbol                 // anything else
	Unclosed               // a quote or a comment that runs to the end of the text
)

// Scan returns the first piece of a text that is not empty.
func Scan(text string) (Kind, string) {
	r, size := utf8.DecodeRuneInString(text)
	switch {
	case r == '\n':
		return Newline, text[:1]
	case IsBlank(r):
		return Space, prefix(text, IsBlank)
	case r == '#' || startsDashComment(text):
		return Comment, prefix(text, func(r rune) bool { return r != '\n' })
	case strings.HasPrefix(text, "/*"):
		return scanComment(text)
	case r == '\'' || r == '"' || r == '`':
		return scanQuoted(text)
	case r == '@':
		marks := prefix(text, func(r rune) bool { return r == '@' })
		name := prefix(text[len(marks):], func(r rune) bool { return isWord(r) || r == '.' })
		return Variable, text[:len(marks)+len(name)]
	case isDigit(r) || r == '.' && len(text) > 1 && isDigit(rune(text[1])):
		return scanNumber(text)
	case isWord(r):
		return Word, prefix(text, isWord)
	}
	for _, symbol := range [...]string{"<=>", "<=", ">=", "<>", "!=", ":="} {
		if strings.HasPrefix(text, symbol) {
			return Symbol, symbol
		}
	}
	return Symbol, text[:size]
}

// IsBlank reports whether r is space within a line, counting the invisible kinds that pasting brings along.
func IsBlank(r rune) bool { return r != '\n' && unicode.IsSpace(r) || r == '\uFEFF' || r == '\u200B' }

func isDigit(r rune) bool { return r >= '0' && r <= '9' }

func isWord(r rune) bool {
	return r == '_' || r == '$' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

func prefix(text string, in func(rune) bool) string {
	return text[:len(text)-len(strings.TrimLeftFunc(text, in))]
}

// startsDashComment follows MySQL, where 1--1 is a subtraction.
func startsDashComment(text string) bool {
	rest, ok := strings.CutPrefix(text, "--")
	r, _ := utf8.DecodeRuneInString(rest)
	return ok && (rest == "" || r == '\n' || IsBlank(r))
}

func scanComment(text string) (Kind, string) {
	for _, opening := range [...]string{"/*+", "/*!", "/*T!"} {
		if strings.HasPrefix(text, opening) {
			return Directive, opening
		}
	}
	if end := strings.Index(text[2:], "*/"); end >= 0 {
		return Comment, text[:end+4]
	}
	return Unclosed, text
}

func scanQuoted(text string) (Kind, string) {
	quote, kind := text[0], Text
	if quote == '`' {
		kind = Backquoted
	}
	for i := 1; i < len(text); i++ {
		switch {
		case text[i] == '\\' && kind == Text, text[i] == quote && i+1 < len(text) && text[i+1] == quote:
			i++
		case text[i] == quote:
			return kind, text[:i+1]
		}
	}
	return Unclosed, text
}

func scanNumber(text string) (Kind, string) {
	n := len(prefix(text, isDigit))
	if strings.HasPrefix(text[n:], ".") {
		n += 1 + len(prefix(text[n+1:], isDigit))
	}
	// 1e3, 0x1F and 1st must not be read as a number and a name.
	if tail := prefix(text[n:], isWord); tail != "" {
		return Symbol, text[:n+len(tail)]
	}
	return Number, text[:n]
}

// oneLine returns text on one line with the same meaning: each run of space and
// comments becomes one blank, and closing semicolons go.
func oneLine(text string) string {
	var out []byte
	end, gap := 0, false
	for text != "" {
		kind, piece := Scan(text)
		text = text[len(piece):]
		switch kind {
		case Space, Newline, Comment:
			gap = len(out) > 0
			continue
		case Text:
			piece = escapeLineBreaks(piece)
		default:
		}
		if gap {
			out = append(guardDashes(out), ' ')
		}
		out, gap = append(out, piece...), false
		if piece != ";" {
			end = len(out)
		}
		if kind == Unclosed {
			return string(out)
		}
	}
	return string(guardDashes(out[:end]))
}

// guardDashes keeps two minus signs from becoming a comment when a blank follows.
func guardDashes(out []byte) []byte {
	dashes := len(out) - len(bytes.TrimRight(out, "-"))
	if dashes < 2 {
		return out
	}
	return append(out[:len(out)-dashes+1], strings.Repeat(" -", dashes-1)...)
}

func escapeLineBreaks(literal string) string {
	if !strings.ContainsAny(literal, "\r\n\x00") {
		return literal
	}
	return strings.NewReplacer(`\\`, `\\`, "\\\n", `\n`, "\\\r", `\r`, "\\\x00", `\0`, "\n", `\n`, "\r", `\r`, "\x00", `\0`).Replace(literal)
}

// unquote returns the value of a closed string literal.
func unquote(literal string) string {
	var b strings.Builder
	for i := 1; i < len(literal)-1; i++ {
		c := literal[i]
		switch c {
		case literal[0]:
			i++
		case '\\':
			i++
			c = literal[i]
			if n := strings.IndexByte("0bnrtZ", c); n >= 0 {
				c = "\x00\b\n\r\t\x1a"[n]
			} else if c == '%' || c == '_' {
				b.WriteByte('\\')
			}
		}
		b.WriteByte(c)
	}
	return b.String()
}
