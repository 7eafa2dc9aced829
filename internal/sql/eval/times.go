package eval

import (
	"strconv"
	"strings"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// times holds the types of dates and times.
type times struct{}

func (times) zero() Value { return Unknown() }

func (times) read(cell string, t ast.Type) Value { return Value{kind: moment, of: t.Kind, s: cell} }

func (times) store(v Value, t ast.Type) (string, Fit) {
	layout := t.Kind.Info().Layout
	if digits := strconv.FormatInt(v.n, 10); layout == time.DateOnly && v.kind == integer && len(digits) == len("20060102") {
		v = Value{kind: text, s: digits[:4] + "-" + digits[4:6] + "-" + digits[6:]}
	}
	// Only IGNORE stores a date with a zero part, and strict mode may refuse to store it again.
	s, ok := v.datetime()
	if !ok || strings.Contains(s, "-00") {
		return "", Unsure
	}
	return s[:min(len(s), len(layout))], Exact // a DATE drops the time of day, and does not round
}

func (times) nth(t ast.Type, n int) ast.Literal {
	first, info := time.Date(2024, time.January, 1, 0, 0, 0, 0, time.UTC), t.Kind.Info()
	return ast.Str(first.Add(time.Duration(n) * info.Use.Step).Format(info.Layout))
}

func (times) same(written ast.Literal, shown string, t ast.Type) bool {
	x, okX := parseTime(written.Plain())
	y, okY := parseTime(shown)
	layout := t.Kind.Info().Layout
	return !okX || okY && x.Format(layout) == y.Format(layout)
}

func parseTime(s string) (time.Time, bool) {
	for _, layout := range [...]string{time.DateTime, time.DateOnly} {
		if t, err := time.Parse(layout, s); err == nil {
			return t.Round(time.Second), true
		}
	}
	return time.Time{}, false
}

func (v Value) isDate() bool { return v.kind == moment && len(v.s) == len(time.DateOnly) }

// datetime returns v as a DATETIME column shows it. A string must spell a date, or a date and a time, in full.
func (v Value) datetime() (string, bool) {
	if v.isDate() {
		return v.s + " 00:00:00", true
	}
	if v.kind != text {
		return v.s, v.kind == moment
	}
	t, ok := parseTime(v.s)
	return t.Format(time.DateTime), ok && t.Year() >= 1000 && (len(v.s) == len(time.DateTime) || len(v.s) == len(time.DateOnly))
}
