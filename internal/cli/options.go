package cli

import (
	"context"
	"errors"
	"io/fs"

	"github.com/ddlfuzz/ddlfuzz/target"
	"github.com/ddlfuzz/ddlfuzz/target/open"
)

// An Option gives the command line what only some programs link.
type Option func(*linkage)

type linkage struct {
	source   fs.FS
	attached open.Opener
}

// Source gives "attach" the module's files.
func Source(files fs.FS) Option { return func(l *linkage) { l.source = files } }

// Linked opens the target "attached".
func Linked(opener open.Opener) Option { return func(l *linkage) { l.attached = opener } }

type linkageKey struct{}

func openAttached(ctx context.Context, spec string, settings open.Settings) (*target.Target, error) {
	if l, _ := ctx.Value(linkageKey{}).(linkage); l.attached != nil {
		return l.attached(ctx, spec, settings)
	}
	return nil, errors.New(`only the program that is built in a checkout has the target "attached"; see "ddlfuzz attach --help"`)
}
