package tidb

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// settable returns the global variables that a statement outside the subset names and may set, and whether it may
// also set others: SET GLOBAL TRANSACTION names none, and some variables take another with them.
func (c *Cluster) settable(statement ast.Statement, in *script.Script) (names []string, others bool) {
	words := wordsOf(statement)
	others = slices.Contains(words, "execute")
	if others {
		for _, op := range in.Ops {
			words = append(words, wordsOf(op.SQL)...)
		}
	} else if !slices.Contains(words, "set") {
		return nil, false
	}
	for _, word := range words {
		scope, _, _ := strings.Cut(word, ".")
		others = others || words[0] == "set" && (scope == "global" || scope == "instance")
		word = word[strings.LastIndexByte(word, '.')+1:]
		if _, known := c.variables[word]; known && !slices.Contains(names, word) {
			names = append(names, word)
		}
	}
	return names, others
}

func wordsOf(statement ast.Statement) []string {
	raw, ok := statement.(*ast.Raw)
	if !ok {
		return nil
	}
	return strings.FieldsFunc(strings.ToLower(raw.Text), func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '.'
	})
}

// guardGlobals calls run, which runs a statement on n, and records the global variables that it sets.
func (s *Session) guardGlobals(ctx context.Context, n *node, statement ast.Statement, run func() error) error {
	if s.globals != nil {
		if names, others := s.cluster.settable(statement, s.script); others || len(names) > 0 {
			return s.globals.change(ctx, n, names, others, run)
		}
	}
	return run()
}

// guardSubmits records the variables that the scenario's jobs name, since nothing waits for one of those to return.
func (s *Session) guardSubmits(ctx context.Context) error {
	for _, op := range s.script.Ops {
		names, _ := s.cluster.settable(op.SQL, s.script)
		if op.Verb != script.Submit || len(names) == 0 {
			continue
		}
		n := s.nodes[op.Node]
		before, err := readVariables(ctx, n.harness, names...)
		if err != nil {
			return err
		}
		if err := s.globals.recordIntent(n, before, names); err != nil {
			return err
		}
	}
	return nil
}
