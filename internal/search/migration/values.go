package migration

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/shopspring/decimal"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/search/textgen"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// value is a constant, without quotes.
type value string

const null value = "\x00NULL"

var (
	numberTypes   = []string{"tinyint", "smallint", "mediumint", "int", "bigint", "decimal", "float", "double", "bit", "year"}
	calendarTypes = []string{"date", "datetime", "timestamp"}

	plainNumber = regexp.MustCompile(`^-?\d+(\.\d+)?$`)
	escape      = strings.NewReplacer(`'`, `''`, `\`, `\\`, "\n", `\n`, "\r", `\r`, "\x00", `\0`)
)

// typeAmong returns the first of c's types that has one of these names.
func (c *column) typeAmong(names ...string) (t textgen.Type, ok bool) {
	t = firstOf(c.types, func(t textgen.Type) bool { return slices.Contains(names, t.Name) })
	return t, t.Name != ""
}

func (c *column) ever(names ...string) bool {
	_, ok := c.typeAmong(names...)
	return ok
}

// literal spells a value for c. A number is quoted unless c is always numeric, since comparing
// strings with a number fails or not by the rows that the plan happens to read.
func (c *column) literal(v value) string {
	numeric := c.ever("bit") || !slices.ContainsFunc(c.types, func(t textgen.Type) bool { return !slices.Contains(numberTypes, t.Name) })
	switch {
	case v == null:
		return "NULL"
	case numeric && plainNumber.MatchString(string(v)):
		return string(v)
	}
	return "'" + escape.Replace(string(v)) + "'"
}

// nth returns a value that is meant to suit all of c's types. The type that admits the fewest decides.
func (c *column) nth(n int, paths []string) value {
	numeric := c.ever(numberTypes...)
	if t, ok := c.typeAmong("enum", "set"); ok && len(t.Members) > 0 {
		return value(t.Members[n%len(t.Members)])
	}
	if t, ok := c.typeAmong("vector"); ok {
		return value("[" + strconv.Itoa(n+1) + strings.Repeat(",1", max(t.Size-1, 0)) + "]")
	}
	switch moment := time.Date(2021, 1, 11, 1, 1, 1, 0, time.UTC).Add(time.Duration(n) * (32*24*time.Hour + 31*time.Minute)); {
	case c.ever("year"):
		return value(strconv.Itoa(2001 + n))
	case c.ever(calendarTypes...) && numeric:
		return value(moment.Format("20060102"))
	case c.ever(calendarTypes...):
		return c.spelt(moment)
	case c.ever("time") && !numeric:
		return value(moment.Format(time.TimeOnly))
	case numeric:
		return c.number(n + 1)
	case c.ever("json") || len(paths) > 0:
		return document(n, paths)
	}
	text := string(rune('a'+n%26)) + when(n >= 26, "x")
	if t, ok := c.typeAmong("binary"); ok { // a shorter value would be padded, and then not be found
		text += strings.Repeat("_", max(t.Size-len(text), 0))
	}
	return value(text)
}

func (c *column) spelt(moment time.Time) value {
	if c.ever("date") {
		return value(moment.Format(time.DateOnly))
	}
	return value(moment.Format(time.DateTime))
}

func (c *column) number(n int) value {
	if t, ok := c.typeAmong("bit"); ok && t.Size < 8 {
		return value(strconv.Itoa(n % (1 << t.Size)))
	}
	if t, ok := c.typeAmong("decimal", "float", "double"); ok && t.Scale > 0 && t.Size-t.Scale < 2 {
		return value(decimal.New(int64(n), -int32(min(t.Scale, t.Scale-t.Size+2))).String())
	}
	return value(strconv.Itoa(n))
}

// Each array has two elements, of which the first tells it apart.
const secondElement = 500

var (
	memberPath  = regexp.MustCompile(`'\$\.(\w+)'`)
	firstNumber = regexp.MustCompile(`\[\d+, `)
)

// document returns an array, or an object with the members that expressions ask for.
func document(n int, paths []string) value {
	array := fmt.Sprintf("[%d, %d]", n+1, n+secondElement)
	var members []string
	for _, expression := range paths {
		for _, match := range memberPath.FindAllStringSubmatch(expression, -1) {
			members = append(members, fmt.Sprintf("%q: %s", match[1], cmp.Or(when(words.Split(expression).Has("array"), array), strconv.Itoa(n+1))))
		}
	}
	if len(members) == 0 {
		return value(array)
	}
	return value("{" + strings.Join(distinct(members), ", ") + "}")
}

// alike returns another value that a key may take for v: an array that shares an element, or a string in capitals.
func (c *column) alike(v value) value {
	switch {
	case v == null || c.ever("enum", "set", "binary"):
		return v
	case c.ever("json"):
		return value(firstNumber.ReplaceAllString(string(v), "["))
	}
	return value(strings.ToUpper(string(v)))
}

// chooseValues gives each column of a table its values. Those near the constants of its partitions and constraints come first.
func (p *pool) chooseValues(migration words.List) {
	constants, paths := map[*column][]value{}, map[*column][]string{}
	for _, t := range p.versions {
		for _, rule := range t.rules(migration) {
			for _, f := range t.sources(words.Split(rule.about)) {
				constants[f.column], f.bound = append(constants[f.column], constantsOf(rule.text)...), true
			}
		}
		for _, expression := range t.expressions() {
			if l := words.Split(expression); l.Has("array") || memberPath.MatchString(expression) {
				for _, f := range where(t.sources(l), func(f *field) bool { return f.ever("json") || !l.Has("array") }) {
					paths[f.column] = append(paths[f.column], expression)
				}
			}
		}
	}
	for _, c := range distinct(slices.Concat(mapped(p.versions, func(t *table) []*column { return columnsOf(t.fields) })...)) {
		near := c.around(distinct(constants[c]))
		c.usual = slices.Clone(near)
		for n := range poolRows {
			c.usual = append(c.usual, c.nth(n, paths[c]))
		}
		c.usual = distinct(c.usual)
		c.unusual = slices.Clone(near[:min(len(near), 8)])
		for _, t := range c.types {
			for _, v := range t.Unusual(string(c.usual[0])) {
				// The length of a long column says nothing that a short one does not.
				if len(v) <= 300 && t.Name != "vector" {
					c.unusual = append(c.unusual, value(v))
				}
			}
		}
		c.unusual = distinct(c.unusual)
	}
}

// rule is SQL whose constants decide which values the columns in about may take, or where those go.
type rule struct{ about, text string }

func (t *table) rules(migration words.List) (rules []rule) {
	if t.Partitioning != nil {
		// Of many partitions, those that the migration names matter, and those after them.
		from := max(slices.IndexFunc(t.Partitions, func(p trace.Partition) bool { return migration.Mentions(p.Name) })-1, 0)
		near := slices.Concat(t.Partitions[from:min(from+5, len(t.Partitions))], t.Partitions[max(len(t.Partitions)-2, 0):])
		rules = append(rules, rule{
			list(t.Partitioning.Columns, func(name string) string { return t.field(name).quoted() }),
			list(near, func(p trace.Partition) string { return p.Values }),
		})
	}
	for _, check := range t.Checks {
		rules = append(rules, rule{check.Expr, check.Expr})
	}
	for _, x := range t.Indexes {
		rules = append(rules, rule{x.Where, x.Where})
	}
	return rules
}

// expressions returns those of the generated columns and the indexes.
func (t *table) expressions() []string {
	all := mapped(t.fields, func(f *field) string { return f.Generated })
	for _, x := range t.Indexes {
		all = append(all, mapped(x.Parts, func(p trace.Part) string { return p.Expr })...)
	}
	return all
}

func constantsOf(sql string) (constants []value) {
	l := words.Split(sql)
	for i, w := range l {
		switch w.Kind {
		case sqlparse.Text:
			constants = append(constants, value(unquote(w.Text)))
		case sqlparse.Number:
			constants = append(constants, value(when(i > 0 && l[i-1].Is("-"), "-")+w.Text))
		default:
		}
	}
	return constants
}

// around returns values on both sides of some constants, the nearest first.
func (c *column) around(constants []value) (all []value) {
	const farthest = 8
	for distance := range farthest {
		for _, offset := range []int{-1 - distance, distance} {
			for _, constant := range constants {
				if v, ok := c.shifted(constant, offset); ok {
					all = append(all, v)
				}
			}
		}
	}
	return distinct(all)
}

func (c *column) shifted(v value, by int) (value, bool) {
	n, err := decimal.NewFromString(string(v))
	isNumber := err == nil && plainNumber.MatchString(string(v))
	switch {
	case c.ever(calendarTypes...):
		moment, ok := momentOf(v)
		return c.spelt(moment.AddDate(0, 0, by)), ok
	case c.ever(numberTypes...):
		return value(n.Add(decimal.NewFromInt(int64(by))).String()), isNumber
	case by > 0:
		return v + value(rune('a'+by)), !c.ever("enum", "set", "json", "time")
	}
	return v, by == 0 && !isNumber
}

// momentOf reads a date, or a number that YEAR, TO_DAYS, TO_SECONDS or UNIX_TIMESTAMP may give for one.
func momentOf(v value) (time.Time, bool) {
	const daysTo1970, day = 719528, 24 * 60 * 60
	for _, layout := range []string{time.DateTime, time.DateOnly, "20060102", "2006"} {
		if moment, err := time.Parse(layout, string(v)); err == nil {
			return moment, true
		}
	}
	switch n, _ := strconv.ParseInt(string(v), 10, 64); {
	case n > daysTo1970*day:
		return time.Unix(n-daysTo1970*day, 0).UTC(), true
	case n > 2*daysTo1970:
		return time.Unix(n, 0).UTC(), true
	default:
		return time.Unix((n-daysTo1970)*day, 0).UTC(), n > daysTo1970/2
	}
}
