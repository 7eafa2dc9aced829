package ast

import "strings"

// Quote returns s as a string literal on one line.
func Quote(s string) string { return "'" + escapes.Replace(s) + "'" }

var escapes = strings.NewReplacer("'", "''", `\`, `\\`, "\n", `\n`, "\r", `\r`, "\x00", `\0`)

func either(cond bool, yes, no string) string {
	if cond {
		return yes
	}
	return no
}

func when(cond bool, text string) string { return either(cond, text, "") }

// clause returns nothing if there is nothing to follow the keyword.
func clause(keyword, text string) string { return when(text != "", keyword) + text }

func list[T any](items []T, text func(T) string) string { return strings.Join(each(items, text), ", ") }

func tuple[T any](items []T, text func(T) string) string { return "(" + list(items, text) + ")" }
