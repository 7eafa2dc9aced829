package known

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

var (
	// remark matches a comment in any usual style, and a closing semicolon. No signature holds one.
	remark = regexp.MustCompile(`(?:[#;]|--| - |//| /\*.*\*/).*`)
	// invalidChar matches what no signature has, unless it names the function of a crash. A bracket follows only an error's code.
	invalidChar = regexp.MustCompile(`[^\w '(),:*/+-]|^[^\d*]*\(`)
)

// parseSignature returns the signature in a line's value, and refuses one that no finding can have.
func parseSignature(value string) (string, error) {
	value = remark.ReplaceAllString(unescaped(value), "")
	if strings.HasSuffix(strings.TrimRight(value, quotes+" "), "...") {
		return "", errors.New(`the signature ends in "...": write * for any text`)
	}
	value = strings.Trim(strings.Map(plainApostrophe, value), quotes+",. ")
	if strings.Trim(value, "* ") == "" {
		return "", errors.New("the signature is empty; copy it from the finding")
	}
	if strings.ContainsFunc(value, unicode.IsControl) {
		return "", errors.New("the signature holds a control character, such as a terminal's colour code: copy it without")
	}
	kind, text, _ := strings.Cut(value, ":")
	kind = strings.NewReplacer("_", "-", " ", "-").Replace(strings.ToLower(strings.TrimSpace(kind)))
	if oracle.Kind(kind).Guarantee() == "" {
		return value, checkWildKind(value)
	}
	if text == "" {
		return "", fmt.Errorf(`the signature is a kind alone: copy the rest from the finding, or write "%s: *" for every one`, kind)
	}
	if stray := invalidChar.FindString(text); stray != "" && oracle.Kind(kind) != oracle.Crash {
		runes := []rune(stray)
		return "", fmt.Errorf("no signature has %q there: copy it from the finding, write * for any text, and put a remark after #", runes[len(runes)-1])
	}
	if text[0] != '*' {
		text = " " + strings.TrimSpace(text)
	}
	return kind + ":" + text, nil
}

const quotes = "\"'`“”„«»"

// unescaped reads the escapes of a signature that was copied from JSON with its quotes.
func unescaped(value string) string {
	quoted, _ := strconv.QuotedPrefix(value)
	if !strings.HasPrefix(quoted, `"`) {
		return value
	}
	bare, _ := strconv.Unquote(quoted)
	return printable.OneLine(strings.Map(dropInvisible, bare+value[len(quoted):]))
}

// plainApostrophe undoes what a word processor makes of an apostrophe.
func plainApostrophe(r rune) rune {
	if r == '‘' || r == '’' {
		return '\''
	}
	return r
}

// checkWildKind refuses a signature that names no kind, unless a * may stand for the rest of one.
func checkWildKind(signature string) error {
	var kinds []string
	for _, kind := range [...]oracle.Kind{
		oracle.IndexMismatch, oracle.IndexVanished, oracle.DuplicateKey, oracle.WrongRows, oracle.UnexpectedError,
		oracle.MissingError, oracle.WrongSchema, oracle.JobStuck, oracle.Crash,
	} {
		kinds = append(kinds, string(kind))
	}
	start, _, wild := strings.Cut(strings.ToLower(signature), "*")
	if wild && slices.ContainsFunc(kinds, func(kind string) bool { return strings.HasPrefix(kind, start) }) {
		return nil
	}
	typed, _, _ := strings.Cut(signature, ":")
	return fmt.Errorf("a signature starts with a kind of finding and a colon, and %.60q is no kind%s", typed, suggest(typed, kinds))
}
