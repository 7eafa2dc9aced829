package attach

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/mod/modfile"
)

const (
	tidbModule = "github.com/pingcap/tidb"
	ownModule  = "github.com/ddlfuzz/ddlfuzz"
)

// moduleFiles returns the checkout's go.mod and go.sum, with the copy of this module added. Go adds what that needs when it builds.
func moduleFiles(dir string, source fs.FS) (mod, sum []byte, err error) {
	mod, err = os.ReadFile(filepath.Join(dir, "go.mod"))
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil, fmt.Errorf("%s has no go.mod; name the top folder of a TiDB checkout", dir)
	case err != nil:
		return nil, nil, err
	case modfile.ModulePath(mod) != tidbModule:
		return nil, nil, fmt.Errorf("the go.mod in %s is not that of %s; name the top folder of a TiDB checkout", dir, tidbModule)
	}
	mod = fmt.Appendf(mod, "\nrequire %[1]s v0.0.0\n\nreplace %[1]s => ./%s/%s\n", ownModule, Folder, sourceFolder)
	theirs, err := os.ReadFile(filepath.Join(dir, "go.sum"))
	if err != nil {
		return nil, nil, err
	}
	ours, err := fs.ReadFile(source, "go.sum")
	return mod, append(append(theirs, '\n'), ours...), err
}
