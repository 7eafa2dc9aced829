package printable

import (
	"fmt"
	"regexp"
	"strings"
)

// OneLine joins the words of text with single spaces.
func OneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// Clip cuts text to at most so many bytes, and marks the cut.
func Clip(text string, most int) string {
	if len(text) <= most {
		return text
	}
	return strings.ToValidUTF8(text[:most], "") + "…"
}

// Indent escapes text as Text does, and indents each line. It gives "" for no text.
func Indent(text string) string {
	if text == "" {
		return ""
	}
	return "    " + strings.ReplaceAll(strings.TrimRight(Text(text), "\n"), "\n", "\n    ") + "\n"
}

// Plural returns a count with its noun, as in "1 row" and "2 rows".
func Plural[N int | int64](n N, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

var plainWord = regexp.MustCompile(`^[\pL\p{Nd}_@%+=:,./-]+$`)

// ShellWord quotes a word of a command that is printed to be pasted.
func ShellWord(word string) string {
	if plainWord.MatchString(word) {
		return word
	}
	return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
}

// Wrapped returns a list on indented lines that fit a terminal.
func Wrapped(items []string) string {
	const width = 100
	text, line := "", " "
	for _, item := range items {
		if len(line)+len(item)+2 > width {
			text, line = text+line+"\n", " "
		}
		line += " " + item + ","
	}
	return text + strings.TrimSuffix(line, ",") + "\n"
}
