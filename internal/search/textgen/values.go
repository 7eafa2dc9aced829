package textgen

import (
	"cmp"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
)

// value is a constant, without quotes. None has a quote or a backslash in it.
type value string

const null value = "NULL"

func number(n int) value { return value(strconv.Itoa(n)) }

func (v value) quoted() string { return "'" + string(v) + "'" }

func (v value) number() (float64, bool) {
	n, err := strconv.ParseFloat(string(v), 64)
	return n, err == nil
}

// compare orders values about as a server would.
func compare(a, b value) int {
	x, okA := a.number()
	if y, okB := b.number(); okA && okB {
		return cmp.Compare(x, y)
	}
	return cmp.Compare(a, b)
}

// ranks is how many plain values a type has.
const ranks = 6

// plain returns a usual value of a type. Unless the type lists its members, values grow with
// their rank under every collation, and so does each field of a date or a time.
func (t dataType) plain(rank int) value {
	n := rank + 1
	day, hour := fmt.Sprintf("%d-%02d-%02d", 2020+n, n, 10+n), fmt.Sprintf("%02d:%02d:%02d", 3*n, n, n)
	switch {
	case t.members != nil:
		return t.members[rank%len(t.members)]
	case t.family == years:
		return number(2020 + n)
	case t.family.is(datetimes, timestamps):
		return value(day + " " + hour)
	case t.family == times && t.content == numbers:
		return value(fmt.Sprintf("00:00:%02d", n))
	case t.family == times:
		return value(hour)
	case t.family == documents && t.content == letters:
		return value(`{"k": ` + strconv.Itoa(n) + "}")
	}
	text := [contents]string{
		numbers: strconv.Itoa(n), letters: [ranks]string{"a", "ab", "abc", "b", "bc", "c"}[rank], days: day, hours: hour,
		arrays: "[" + strconv.Itoa(n) + when(n%2 == 0, ", "+strconv.Itoa(n+1)) + "]",
	}[t.content]
	if t.family.numeric() {
		text = strings.TrimLeft(strings.NewReplacer("-", "", ":", "").Replace(text), "0")
	}
	return value(text)
}

func (t dataType) plainValues() (all []value) {
	for rank := range ranks {
		if v := t.plain(rank); !slices.Contains(all, v) {
			all = append(all, v)
		}
	}
	return all
}

// unusual returns values at the ends of a type, and values that a conversion changes, often into a plain one.
func (t dataType) unusual(near value) []value {
	switch t.family {
	case integers:
		return append(integerBounds(t.size, t.unsigned), "0", "0", "-1")
	case bits:
		return append(integerBounds(t.size, true), "0")
	case decimals:
		most := value(cmp.Or(strings.Repeat("9", t.size-t.scale), "0") + when(t.scale > 0, "."+strings.Repeat("9", t.scale)))
		return append(fractions(near), most, "-"+most, "0", "127.5", "255")
	case floats:
		return append(fractions(near), "0", "16777217", "2147483647", "3.4e38", "1e-10")
	case doubles:
		return append(fractions(near), "0", near+".00000001", "9223372036854775807", "1e100", "127.5")
	case enums:
		return []value{"", value(strings.ToUpper(string(near))), near + " "}
	case sets:
		return []value{"", t.plain(0) + "," + t.plain(1), t.plain(2) + "," + t.plain(0)}
	case dates:
		return []value{"0000-00-00", "0000-00-00", "1000-01-01", "9999-12-31", "1970-01-01", "2038-01-19", "2024-02-29", "2021-00-00", "2021-02-30"}
	case datetimes:
		return append(instants(near), "1000-01-01 00:00:00", "9999-12-31 23:59:59", "1970-01-01 00:00:00", "2038-01-19 03:14:08")
	case timestamps:
		return append(instants(near), "1970-01-01 00:00:01", "2038-01-19 03:14:07")
	case times:
		return []value{near + ".4", near + ".5", "838:59:59", "-838:59:59", "00:00:00", "23:59:59.7", "24:00:00", "-00:00:01"}
	case years:
		return []value{"0", "1901", "2155"}
	case documents:
		return []value{"[]", "null", "[1, 1]", "[2]", "[3, 1]", "1.5", `"a"`}
	default:
		return t.unusualStrings(near)
	}
}

// integerBounds returns the ends of an integer type, and the values on both sides of the smaller types' ends.
func integerBounds(size int, unsigned bool) (all []value) {
	power := func(n, plus int) value {
		return value(new(big.Int).Add(new(big.Int).Lsh(big.NewInt(1), uint(n)), big.NewInt(int64(plus))).String())
	}
	if all = []value{power(size, -1), power(size-1, 0)}; !unsigned {
		all = []value{power(size-1, -1), "-" + power(size-1, 0)}
	}
	for _, smaller := range []int{7, 8, 15, 31} {
		if smaller < size-1 {
			all = append(all, power(smaller, -1), power(smaller, 0))
		}
	}
	return all
}

func fractions(near value) []value {
	return []value{near + ".4", near + ".5", near + ".7", near + ".04", near + ".45", near + ".96", "0.4", "0.6", "-0.4", "-1.5"}
}

func instants(near value) []value {
	day, _, _ := strings.Cut(string(near), " ")
	return []value{
		near + ".4", near + ".5", near + ".123456", value(day + " 00:00:00"), value(day + " 23:59:59.7"), "0000-00-00 00:00:00", "0000-00-00 00:00:00",
		"2021-03-14 02:30:00", "2021-11-07 01:30:00", // New York's clocks skip the one, and show the other twice
	}
}

func (t dataType) unusualStrings(near value) []value {
	all := []value{"", near + " ", near + "  "}
	switch t.content {
	case numbers:
		all = append(all, "0"+near, near+".0", near+".4", near+".5", " "+near, near+"x", near+"e0", "-1", "128", "2147483648")
	case letters:
		all = append(all, " ", value(strings.ToUpper(string(near))), value(strings.ToUpper(string(near))), "á", "ß", "ss", "中文", "😀", "ä"+near, "äöü",
			value(strings.Repeat("z", max(t.size, 1))))
	case days:
		all = append(all, "0000-00-00", "2021-02-30", "9999-12-31", near+" 00:00:00", near+" 23:59:59.7")
	case hours:
		all = append(all, near+".5", "838:59:59", "839:00:00")
	default:
		all = append(all, "[]", "[1,2]", "[1")
	}
	return where(all, func(v value) bool { return t.size == 0 || utf8.RuneCountInString(string(v)) <= t.size })
}

// valuesOf returns the few values that a column of this type takes in the scenario.
func (g *generator) valuesOf(t dataType) []value {
	plain := t.plainValues()
	all := slices.Clone(plain[:min(len(plain), g.rows+2)])
	return append(all, g.unusualValues(t, all, g.edges)...)
}

func (g *generator) unusualValues(t dataType, near []value, count int) (all []value) {
	for range count {
		for range attempts {
			v := oneOf(g.random, t.unusual(oneOf(g.random, near...))...)
			if g.allows(t, v) && !slices.Contains(all, v) {
				all = append(all, v)
				break
			}
		}
	}
	return all
}

// allows reports whether v is a kind of value that the theme has, and has a sign that t takes.
func (g *generator) allows(t dataType, v value) bool {
	return g.on.Covers(feature.OfConstant(v.quoted())) && (!t.unsigned || !strings.HasPrefix(string(v), "-"))
}
