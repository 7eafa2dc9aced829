package scriptparse

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

// Format is the latest version of the scenario format.
const Format = 1

var errLaterFormat = errors.New("upgrade ddlfuzz to read it")

// header reads a comment line. It is a header if it has the form "#! key: value".
func header(line string) (h script.Header, ok bool, err error) {
	body, marked := strings.CutPrefix(line, "#!")
	if !marked {
		return h, false, nil
	}
	key, value, hasColon := strings.Cut(body, ":")
	h = script.Header{Key: strings.ToLower(trim(key)), Value: trim(value)}
	notKey := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("-_.", r)
	}
	if !hasColon || h.Key == "" || strings.ContainsFunc(h.Key, notKey) {
		switch first, _ := word(h.Key); first {
		case "format", "title", "source", "finds", "fails-on":
			return h, false, fmt.Errorf("a header is written \"#! %s: VALUE\"", first)
		}
		return h, false, nil
	}
	if h.Key == "format" {
		err = checkFormat(h.Value)
	}
	return h, true, err
}

func checkFormat(value string) error {
	version, err := strconv.ParseFloat(strings.TrimSuffix(value, ";"), 64)
	switch {
	case err == nil && version == Format:
		return nil
	case err == nil && version > Format:
		return fmt.Errorf("the file is in format %s, and this release reads format %d: %w", value, Format, errLaterFormat)
	}
	return fmt.Errorf("the format is a version such as %d, not %q", Format, clip(value))
}

// laterFormat returns the refusal of a header that names a later format, wherever it stands.
func laterFormat(text string) *script.Error {
	number := 0
	for line := range strings.SplitSeq(text, "\n") {
		number++
		if _, _, err := header(trim(line)); errors.Is(err, errLaterFormat) {
			return &script.Error{Line: number, Cause: err}
		}
	}
	return nil
}
