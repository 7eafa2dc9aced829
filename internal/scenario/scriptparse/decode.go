package scriptparse

import (
	"strings"
	"unicode/utf8"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/text/textfile"
)

// decode returns the file as UTF-8 with line feeds.
func decode(data []byte) (string, *script.Error) {
	if len(data) > MaxBytes {
		return "", at(0, "the file is larger than the limit of 1 MiB")
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(textfile.Decode(data))
	sound, number := utf8.Valid(data), 0 // in sound UTF-8, a U+FFFD is one that was typed
	for line := range strings.Lines(text) {
		number++
		if !sound && strings.ContainsRune(line, utf8.RuneError) {
			return "", at(number, "the text is not valid UTF-8 or UTF-16: save the file as UTF-8")
		}
		if strings.Contains(line, "\x00") {
			return "", at(number, "the line holds a NUL byte, so the file is binary or UTF-16: save it as UTF-8")
		}
	}
	return text, nil
}
