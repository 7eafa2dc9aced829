// Package program finds what the path in a "-bin:" target string was meant to name.
package program

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// Path expands a leading "~/", which a shell leaves alone after a colon. It looks
// for a bare name in the working folder, and then in PATH. What it cannot place,
// it returns as typed.
func Path(typed string) string {
	if typed != filepath.Base(typed) {
		return Home(typed)
	}
	if _, err := os.Stat(typed); err == nil {
		return "." + string(filepath.Separator) + typed
	}
	if found, err := exec.LookPath(typed); err == nil {
		return found
	}
	return typed
}

// Split parts a path from the options that follow it after a "?". A file that exists may have one in its name.
func Split(typed string) (path, options string) {
	at := strings.LastIndexByte(typed, '?')
	if _, err := os.Lstat(Home(typed)); at < 0 || err == nil {
		return typed, ""
	}
	return typed[:at], typed[at:]
}

// Home expands a leading "~/".
func Home(typed string) string {
	if rest, ok := strings.CutPrefix(typed, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	return typed
}

// addressLike matches the marks of a login, but not the colon of a drive letter.
var addressLike = regexp.MustCompile(`(?i)@|..:|^.:[^/\\]|^:|^//|(password|passwd|pwd)\s*=`)

// RefuseAddress returns an error for a path that names no file and looks like a server's
// address. The error does not repeat it, since it may hold a password.
func RefuseAddress(path string) error {
	if _, err := os.Lstat(path); err != nil && addressLike.MatchString(path) {
		return errors.New(`there is no such file, and it looks like an address; for a running server, leave out "-bin"`)
	}
	return nil
}
