package sqlparse

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// maxDepth bounds the parser's recursion. It is well above a scenario's limit,
// since the canonical text may have brackets that the typed one had not.
const maxDepth = 256

// The grammar's token types. Bare words are in upper case, and whatever was
// quoted keeps its quotes, so that it never equals a keyword.
const (
	nameToken lexer.TokenType = iota + 1
	typeToken                 // the name of a type that is a reserved word
	textToken
	numberToken
	userToken
	systemToken
	otherToken
)

// tokens is a scanned statement, as participle reads it.
type tokens struct{ rest []lexer.Token }

func (t *tokens) Next() (lexer.Token, error) {
	next := t.rest[0]
	if !next.EOF() {
		t.rest = t.rest[1:]
	}
	return next, nil
}

// vocabulary names the token types for the grammar.
type vocabulary struct{}

func (vocabulary) Symbols() map[string]lexer.TokenType {
	return map[string]lexer.TokenType{
		"EOF": lexer.EOF, "Name": nameToken, "Type": typeToken, "Text": textToken, "Number": numberToken, "User": userToken, "System": systemToken,
	}
}

func (vocabulary) Lex(_ string, r io.Reader) (lexer.Lexer, error) {
	text, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	return tokenize(string(text))
}

// shownOption matches the executable comments in which SHOW CREATE TABLE puts an index's options.
var shownOption = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^/\*(?:T!\[(?:clustered|global)_index\]|!80000) ?((?i:CLUSTERED|NONCLUSTERED|GLOBAL|INVISIBLE)) ?\*/`)
})

// shownPartitioning matches the opening of the executable comment in which MySQL, and older TiDB, put the partitioning.
var shownPartitioning = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(/\*!50[15]00) ?(?i:PARTITION BY )`) })

// introducer is what SHOW CREATE TABLE puts before a string in an expression. It restates the connection's character set.
const introducer = "_utf8mb4"

func tokenize(text string) (*tokens, error) {
	if !utf8.ValidString(text) {
		return nil, errors.New("the text is not valid UTF-8")
	}
	var list []lexer.Token
	depth, end := 0, len(text)
	for at := 0; at < end; {
		kind, piece := Scan(text[at:end])
		token := lexer.Token{Type: otherToken, Value: piece, Pos: lexer.Position{Offset: at}}
		switch kind {
		case Space, Newline, Comment:
			at += len(piece)
			continue
		case Unclosed:
			return nil, errors.New("a quote or a comment is never closed")
		case Directive:
			if opening := shownPartitioning().FindStringSubmatch(text[at:]); opening != nil && strings.HasSuffix(text, "*/") && end == len(text) {
				at, end = at+len(opening[1]), end-len("*/")
				continue
			}
			match := shownOption().FindStringSubmatch(text[at:])
			if match == nil {
				return nil, errors.New("hints and executable comments are outside the subset")
			}
			piece, token.Value = match[0], upper(match[1])
		case Word:
			if strings.HasPrefix(text[at:], introducer+"'") {
				at += len(introducer)
				continue
			}
			token.Value = upper(piece)
			if !ast.Reserved(strings.ToLower(piece)) {
				token.Type = nameToken
			} else if ast.KindNamed(token.Value) != ast.OtherType {
				token.Type = typeToken
			}
		case Backquoted:
			if piece == "``" || strings.ContainsFunc(piece, unicode.IsControl) {
				return nil, errors.New("a name is empty or holds a control character")
			}
			token.Type = nameToken
		case Text:
			token.Type = textToken
		case Number:
			token.Type = numberToken
		case Variable:
			token.Type, token.Value = variableType(piece), upper(piece)
		case Symbol:
			if depth += strings.Count(piece, "(") - strings.Count(piece, ")"); depth > maxDepth {
				return nil, fmt.Errorf("brackets are nested more than %d deep", maxDepth)
			}
		}
		list = append(list, token)
		at += len(piece)
	}
	return &tokens{append(list, lexer.EOFToken(lexer.Position{Offset: len(text)}))}, nil
}

func variableType(piece string) lexer.TokenType {
	switch name := strings.TrimLeft(piece, "@"); {
	case name != "" && len(piece) == len(name)+1:
		return userToken
	case name != "" && len(piece) == len(name)+2:
		return systemToken
	}
	return otherToken
}

// upper folds ASCII alone, so that no other letter turns into part of a keyword.
func upper(word string) string {
	return strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' {
			return r - 'a' + 'A'
		}
		return r
	}, word)
}

// name is an identifier, unquoted and in lower case.
type name string

func (n *name) Capture(values []string) error {
	text := values[0]
	if text[0] == '`' {
		text = strings.ReplaceAll(text[1:len(text)-1], "``", "`")
	}
	*n = name(strings.ToLower(text))
	return nil
}

// count reads a length or a number of things. It is fallback if none was written.
func (b *builder) count(digits string, fallback int) int {
	if digits == "" {
		return fallback
	}
	n, err := strconv.ParseInt(digits, 10, 32)
	if err != nil {
		b.refuse("%s is not a whole number of a usable size", digits)
	}
	return int(n)
}
