// Package program finds what the path in a "-bin:" target string was meant to name.
package program

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// Path expands a leading "~/", which a shell leaves alone after a colon. It looks
// for a bare name in the working folder, and then in PATH. What it cannot place,
// it returns as typed.
func Path(typed string) string {
	if rest, ok := strings.CutPrefix(typed, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if typed != filepath.Base(typed) {
		return typed
	}
	if _, err := os.Stat(typed); err == nil {
		return "." + string(filepath.Separator) + typed
	}
	if found, err := exec.LookPath(typed); err == nil {
		return found
	}
	return typed
}
