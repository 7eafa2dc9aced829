package textgen

import (
	"fmt"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
)

// family is a class of column types that differ only in their sizes.
type family uint8

const (
	integers family = iota
	decimals
	floats
	doubles
	bits
	chars
	binaries
	texts
	blobs
	enums
	sets
	dates
	datetimes
	timestamps
	times
	years
	documents
)

func (f family) is(those ...family) bool { return slices.Contains(those, f) }
func (f family) numeric() bool           { return f.is(integers, decimals, floats, doubles, bits, years) }
func (f family) stringy() bool           { return f.is(chars, binaries, texts, blobs) }
func (f family) calendar() bool          { return f.is(dates, datetimes, timestamps) }

// large reports whether a type has no constant default, and cannot be a whole key.
func (f family) large() bool { return f.is(texts, blobs, documents) }

// content is what a column's values stand for. It outlasts a change of type, so most conversions can succeed.
type content uint8

const (
	numbers content = iota
	letters
	days
	hours
	arrays
	contents
)

// families says which feature each family takes, and how often it holds each content.
var families = [...]struct {
	family  family
	needs   feature.Set
	weights [contents]int
}{
	{integers, feature.Set{}, [contents]int{numbers: 36, days: 2, hours: 1}},
	{decimals, feature.Of(feature.Decimal), [contents]int{numbers: 18, hours: 1}},
	{floats, feature.Of(feature.Float), [contents]int{numbers: 7}},
	{doubles, feature.Of(feature.Double), [contents]int{numbers: 7}},
	{bits, feature.Of(feature.Bit), [contents]int{numbers: 5}},
	{chars, feature.Set{}, [contents]int{numbers: 12, letters: 40, days: 5, hours: 3, arrays: 1}},
	{binaries, feature.Of(feature.Binary), [contents]int{numbers: 1, letters: 9}},
	{texts, feature.Of(feature.Text), [contents]int{numbers: 1, letters: 7, arrays: 1}},
	{blobs, feature.Of(feature.Blob), [contents]int{letters: 5}},
	{enums, feature.Of(feature.Enum), [contents]int{numbers: 2, letters: 11}},
	{sets, feature.Of(feature.SetType), [contents]int{numbers: 1, letters: 7}},
	{dates, feature.Of(feature.Date), [contents]int{days: 10}},
	{datetimes, feature.Of(feature.Datetime), [contents]int{days: 14}},
	{timestamps, feature.Of(feature.Timestamp), [contents]int{days: 16}},
	{times, feature.Of(feature.Time), [contents]int{numbers: 1, days: 1, hours: 12}},
	{years, feature.Of(feature.Date), [contents]int{numbers: 1, days: 1}},
	{documents, feature.Of(feature.JSON), [contents]int{numbers: 1, letters: 1, arrays: 12}},
}

// dataType is a column's type, and what it is used for.
type dataType struct {
	family  family
	content content
	name    string
	// size is a length, a precision or an integer's bits. scale is the digits of a fraction.
	size, scale int
	unsigned    bool
	collation   string
	members     []value
}

// equal reports whether two types are spelt alike.
func (t dataType) equal(other dataType) bool { return t.spelling() == other.spelling() }

func (t dataType) spelling() string {
	text := t.name
	switch {
	case t.family == decimals:
		text += fmt.Sprintf("(%d,%d)", t.size, t.scale)
	case t.family.is(bits, chars, binaries):
		text += fmt.Sprintf("(%d)", t.size)
	case t.members != nil:
		text += "(" + list(t.members, value.quoted) + ")"
	case t.scale > 0:
		text += fmt.Sprintf("(%d)", t.scale)
	}
	return text + when(t.unsigned, " UNSIGNED") + when(t.collation != "", " COLLATE "+t.collation)
}

func (g *generator) someContent() content {
	if g.may(feature.TimeZone, 50) {
		return days
	}
	if g.may(feature.Check, 40) {
		return numbers
	}
	return oneOf(g.random, numbers, numbers, numbers, numbers, numbers, numbers, numbers, numbers, numbers,
		letters, letters, letters, letters, letters, letters, days, days, days, days, hours, hours, arrays)
}

// someFamily returns a family for a content, of those that pass a test. Failing that, it is the integers.
func (g *generator) someFamily(c content, such func(family) bool) family {
	f, _ := weighted(g.random, everyFamily(), func(f family) int {
		return weightIf(g.able.Covers(families[f].needs) && such(f), families[f].weights[c])
	})
	return f
}

func everyFamily() (all []family) {
	for _, f := range families {
		all = append(all, f.family)
	}
	return all
}

func anyFamily(family) bool { return true }

// someType returns a type that holds all of its plain values.
func (g *generator) someType(such func(family) bool) dataType {
	if f, ok := g.aimedFamily(); ok && such(f) && g.chance(70) {
		return g.typeOf(f, g.someContent())
	}
	if g.may(feature.TimeZone, 55) && g.able.Has(feature.Timestamp) {
		return g.typeOf(timestamps, days)
	}
	c := g.someContent()
	return g.typeOf(g.someFamily(c, such), c)
}

var integerNames = map[int]string{8: "TINYINT", 16: "SMALLINT", 24: "MEDIUMINT", 32: "INT", 64: "BIGINT"}

func integerType(size int) dataType {
	return dataType{family: integers, name: integerNames[size], size: size}
}

// typeOf returns a type of a family that holds all of its plain values.
func (g *generator) typeOf(f family, c content) dataType {
	for families[f].weights[c] == 0 {
		c = content(g.IntN(int(contents)))
	}
	t := dataType{family: f, content: c}
	width := [contents]int{numbers: 1, letters: 3, days: 10, hours: 8, arrays: 6}[c]
	switch f {
	case integers:
		if t.size = oneOf(g.random, 8, 16, 24, 32, 32, 32, 64, 64); c != numbers {
			t.size = oneOf(g.random, 32, 64, 64)
		}
		t.name, t.unsigned = integerNames[t.size], g.chance(22)
	case decimals:
		t.name, t.scale, t.unsigned = "DECIMAL", oneOf(g.random, 0, 1, 1, 2, 2, 4), g.chance(8)
		t.size = t.scale + width + oneOf(g.random, 0, 1, 3, 9, 19)
	case floats, doubles:
		t.name, t.unsigned = map[family]string{floats: "FLOAT", doubles: "DOUBLE"}[f], g.chance(8)
	case bits:
		t.name, t.size = "BIT", oneOf(g.random, 3, 8, 9, 16, 64)
	case chars:
		t.name, t.size, t.collation = oneOf(g.random, "CHAR", "VARCHAR", "VARCHAR"), width+oneOf(g.random, 0, 1, 3, 9, 16), g.someCollation()
	case binaries:
		t.name, t.size = oneOf(g.random, "BINARY", "VARBINARY"), width+oneOf(g.random, 0, 1, 5)
	case texts:
		t.name, t.collation = oneOf(g.random, "TEXT", "TEXT", "TINYTEXT", "MEDIUMTEXT", "LONGTEXT"), g.someCollation()
	case blobs:
		t.name = oneOf(g.random, "BLOB", "BLOB", "TINYBLOB", "LONGBLOB")
	case enums, sets:
		t.name, t.members = map[family]string{enums: "ENUM", sets: "SET"}[f], dataType{family: chars, content: c}.plainValues()[:g.between(3, ranks)]
		if g.chance(40) {
			t.members = shuffled(g.random, t.members)
		}
		t.collation = g.maybe(40, g.someCollation())
	case datetimes, timestamps, times:
		t.name, t.scale = map[family]string{datetimes: "DATETIME", timestamps: "TIMESTAMP", times: "TIME"}[f], oneOf(g.random, 0, 0, 0, 1, 3, 6)
	case dates, years, documents:
		t.name = map[family]string{dates: "DATE", years: "YEAR", documents: "JSON"}[f]
	}
	return t
}

// someCollation returns nothing for the table's own.
func (g *generator) someCollation() string {
	switch {
	case g.may(feature.OtherCollation, 60):
		return oneOf(g.random, "utf8mb4_unicode_ci", "utf8mb4_unicode_ci", "utf8mb4_0900_ai_ci", "utf8mb4_0900_ai_ci", "utf8mb4_0900_bin",
			"utf8_bin", "utf8_general_ci", "latin1_bin", "ascii_bin", "gbk_chinese_ci", "gbk_bin")
	case g.may(feature.Collation, 60):
		return "utf8mb4_general_ci"
	}
	return ""
}

func charsetOf(collation string) string {
	charset, _, _ := strings.Cut(collation, "_")
	return charset
}

// retyped returns the type that a MODIFY COLUMN gives: any other, but mostly one that can hold the same content.
func (g *generator) retyped(from dataType) dataType {
	for range attempts {
		f := from.family
		switch n := g.IntN(100); {
		case n < 22:
			if to := g.nudged(from); !to.equal(from) {
				return to
			}
		case n < 42:
		case n < 90:
			f = g.someFamily(from.content, func(f family) bool { return f != from.family })
		default:
			f = oneOf(g.random, where(everyFamily(), func(f family) bool { return g.able.Covers(families[f].needs) })...)
		}
		if aimed, ok := g.aimedFamily(); ok && aimed != from.family && g.chance(70) {
			f = aimed
		}
		to := g.typeOf(f, from.content)
		if f.is(chars, texts) && from.family.is(chars, texts) && g.chance(70) {
			to.collation = from.collation
		}
		if !to.equal(from) && (converts(from.family, f) || g.chance(5)) {
			return to
		}
	}
	return from
}

// nudged returns a type that differs in one respect. It may be too small for the plain values.
func (g *generator) nudged(t dataType) dataType {
	switch {
	case t.members != nil && g.chance(80):
		t.members = oneOf(g.random, append(slices.Clip(t.members), value(g.newName("m"))), shuffled(g.random, t.members),
			t.members[:max(len(t.members)-1, 1)], t.members[min(1, len(t.members)-1):])
	case t.family.is(integers, floats, doubles), t.family == decimals && g.chance(20):
		t.unsigned = !t.unsigned
	case t.family.is(decimals, datetimes, timestamps, times):
		t.scale = oneOf(g.random, 0, max(t.scale-1, 0), min(t.scale+1, 6))
		t.size = max(t.size, t.scale)
	case t.family.is(chars, binaries) && g.chance(35):
		if name, varying := strings.CutPrefix(t.name, "VAR"); varying {
			t.name = name
		} else {
			t.name = "VAR" + name
		}
	case t.family.is(texts, enums, sets), t.family == chars && g.chance(35):
		t.collation = g.someCollation()
	case t.family.is(chars, binaries, bits):
		t.size = oneOf(g.random, 1, 2, max(t.size-1, 1), min(t.size+2, 64))
	}
	return t
}

// converts reports whether TiDB is known to take a change between two families.
func converts(from, to family) bool {
	inexact, listed := from.is(decimals, floats, doubles), from.is(enums, sets, bits)
	switch {
	case from == to:
		return true
	case to == bits:
		return inexact || listed || from == integers
	case to.is(enums, sets):
		return from.stringy() || from.is(integers, enums, sets)
	case to.calendar():
		return !inexact && !listed
	}
	return to != times || !listed
}
