package scriptparse

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/ddlfuzz/ddlfuzz/internal/script"
)

// decode returns the file as UTF-8 with line feeds.
func decode(data []byte) (string, *script.Error) {
	if len(data) > MaxBytes {
		return "", at(0, "the file is larger than the limit of 1 MiB")
	}
	text, ok := string(data), true
	if bytes.HasPrefix(data, []byte{0xFF, 0xFE}) {
		text, ok = fromUTF16(data, binary.LittleEndian)
	} else if bytes.HasPrefix(data, []byte{0xFE, 0xFF}) {
		text, ok = fromUTF16(data, binary.BigEndian)
	}
	if !ok {
		return "", at(1, "the file starts as UTF-16, and is damaged: save it as UTF-8")
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\uFEFF"))
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) {
			return "", at(number, "the text is not valid UTF-8: save the file as UTF-8")
		}
		if strings.Contains(line, "\x00") {
			return "", at(number, "the line holds a NUL byte, so the file is binary or UTF-16: save it as UTF-8")
		}
	}
	return text, nil
}

// fromUTF16 reads what a redirection in Windows PowerShell writes.
func fromUTF16(data []byte, order binary.ByteOrder) (string, bool) {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	text := string(utf16.Decode(units))
	return text, len(data)%2 == 0 && !strings.ContainsRune(text, utf8.RuneError)
}
