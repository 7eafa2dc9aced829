// Package oracle judges a history: it says which guarantees broke.
package oracle

import "github.com/ddlfuzz/ddlfuzz/history"

// Judge returns the findings of h.
func Judge(h *history.History) []Finding { return nil }
