// Package ddlfuzz holds the module's own source, which "ddlfuzz attach" links into a TiDB checkout.
// To fuzz from Go, start with package fuzz.
package ddlfuzz

import (
	"embed"
	"io/fs"
)

//go:embed go.mod go.sum LICENSE corpus fuzz/*.go history internal known oracle replay scenario target
var source embed.FS

// Source returns the files of this module that an attached checkout needs. Which those are may change.
func Source() fs.FS { return source }
