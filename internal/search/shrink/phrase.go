package shrink

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// phrase is SQL as its words, with each pair of brackets folded into one token. It is how SQL outside
// the subset is cut. A cut may leave nonsense, which the server refuses, so that the predicate is false.
type phrase []token

// token is a word, a hint or an executable comment, or "(" with all up to its ")".
type token struct {
	words.Word
	spelling string
	spaced   bool
	inner    phrase
}

// readPhrase returns nil for a text whose brackets, quotes or comments are not closed.
func readPhrase(text string) phrase {
	list, open := words.Split(text), []phrase{nil}
	for i := 0; i < len(list); i++ {
		t, top := token{Word: list[i], spaced: i == 0 || list[i-1].End < list[i].Start}, len(open)-1
		switch {
		case t.Kind == sqlparse.Unclosed, t.Is(")") && top == 0:
			return nil
		case t.Is(")"):
			bracket := &open[top-1][len(open[top-1])-1]
			bracket.inner, bracket.End, open = open[top], t.End, open[:top]
			continue
		case t.Kind == sqlparse.Directive:
			end := list[i:].Index("* /")
			if end < 0 {
				return nil
			}
			i += end + 1
			t.End = list[i].End
		case t.Is("("):
			open = append(open, nil)
		}
		t.spelling = text[t.Start:t.End]
		open[top] = append(open[top], t)
	}
	if len(open) > 1 {
		return nil
	}
	return open[0]
}

func (p phrase) String() string {
	var b strings.Builder
	for i, t := range p {
		if i > 0 && (t.spaced || t.Start != p[i-1].End && !t.Is(",", "(")) {
			b.WriteByte(' ')
		}
		if b.WriteString(t.spelling); t.Is("(") {
			b.WriteString(t.inner.String() + ")")
		}
	}
	return b.String()
}

// starts reports whether p begins with one of the runs of up to four lower-case keywords.
func (p phrase) starts(keywords ...string) bool {
	return words.List(mapped(p[:min(len(p), 4)], func(t token) words.Word { return t.Word })).Starts(keywords...)
}

// find returns where one of the keywords first stands outside brackets, or the length of p.
func (p phrase) find(keywords ...string) int {
	for i := range p {
		if p[i:].starts(keywords...) {
			return i
		}
	}
	return len(p)
}

func (p phrase) has(keywords ...string) bool { return p.find(keywords...) < len(p) }

func (t token) names(name string) bool { return t.MayBeName() && t.Text == name }

func (p phrase) mentions(name string) bool {
	return slices.ContainsFunc(p, func(t token) bool { return t.names(name) || t.inner.mentions(name) })
}

// deeply applies f to the inside of each bracket, and then to p.
func (p phrase) deeply(f func(phrase) phrase) phrase {
	return f(mapped(p, func(t token) token {
		if t.inner != nil {
			t.inner = t.inner.deeply(f)
		}
		return t
	}))
}

func (p phrase) replaced(start, end int, with phrase) phrase {
	return slices.Concat(p[:start], with, p[end:])
}

// withInner gives the bracket at place i other items.
func (p phrase) withInner(i int, items []phrase) phrase {
	p = slices.Clone(p)
	p[i].inner = joined(items, ",")
	return p
}

// split cuts p at each separator outside brackets. The AND of a BETWEEN is none.
func (p phrase) split(separator string) (items []phrase) {
	start, inBetween := 0, false
	for i, t := range p {
		switch {
		case t.Is("between"), inBetween && t.Is("and"):
			inBetween = !inBetween
		case t.Is(separator):
			items, start = append(items, p[start:i]), i+1
		}
	}
	if start == len(p) {
		return items
	}
	return append(items, p[start:])
}

func (p phrase) items() []phrase { return p.split(",") }

// joined leaves out the items that are empty.
func joined(items []phrase, separator string) (p phrase) {
	between := readPhrase(strings.ToUpper(separator))[0]
	between.spaced = separator != ","
	for _, item := range kept(items, func(item phrase) bool { return len(item) > 0 }) {
		if p != nil {
			p = append(p, between)
		}
		p = append(p, item...)
		p[len(p)-len(item)].spaced = true
	}
	return p
}

func bracketed(items []phrase) phrase { return readPhrase("()").withInner(0, items) }

// lessOne lists the ways to leave out one item of several.
func lessOne(items []phrase) (out [][]phrase) {
	for i := 0; len(items) > 1 && i < len(items); i++ {
		out = append(out, without(items, i, i+1))
	}
	return out
}

// clauseLength returns how much of p comes before the next clause of a query or a write.
func (p phrase) clauseLength() int {
	return p.find("set", "select", "from", "where", "group by", "having", "order by", "limit", "on duplicate", "for update", "for share", "lock in", "union")
}

// clause returns what follows a clause's keyword, or nil.
func (p phrase) clause(keyword string) phrase {
	rest := p[min(p.find(keyword)+len(strings.Fields(keyword)), len(p)):]
	return rest[:rest.clauseLength()]
}

// withClause gives a clause that p has another body. With an empty one, its keyword goes too.
func (p phrase) withClause(keyword string, body phrase) phrase {
	start := p.find(keyword)
	if start == len(p) {
		return p
	}
	end := start + len(strings.Fields(keyword))
	if len(body) > 0 {
		start = end
	}
	return p.replaced(start, end+len(p.clause(keyword)), joined([]phrase{body}, ","))
}

// terms splits a condition at its loosest connective, which it returns too.
func (p phrase) terms() (terms []phrase, connective string) {
	if len(p) == 1 && p[0].Is("(") {
		return p[0].inner.terms()
	}
	if p.has("or") {
		return p.split("or"), "or"
	}
	return p.split("and"), "and"
}
