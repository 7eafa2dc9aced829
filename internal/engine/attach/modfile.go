package attach

import (
	"errors"
	"fmt"
	"go/version"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"
)

const (
	tidbModule = "github.com/pingcap/tidb"
	ownModule  = "github.com/ddlfuzz/ddlfuzz"
)

func readModule(dir string) (*modfile.File, error) {
	path := filepath.Join(dir, "go.mod")
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s has no go.mod; name the top folder of a TiDB checkout", dir)
	} else if err != nil {
		return nil, err
	}
	module, err := modfile.Parse(path, text, nil)
	if err != nil {
		return nil, err
	}
	if module.Module == nil || module.Module.Mod.Path != tidbModule {
		return nil, fmt.Errorf("%s is not the go.mod of %s; name the top folder of a TiDB checkout", path, tidbModule)
	}
	return module, nil
}

// mergeModules returns the checkout's go.mod and go.sum, with ddlfuzz's copy and what that needs.
func mergeModules(dir string, tidb *modfile.File, source fs.FS) (mod, sum []byte, err error) {
	text, err := fs.ReadFile(source, "go.mod")
	if err != nil {
		return nil, nil, err
	}
	own, err := modfile.Parse("go.mod", text, nil)
	if err != nil {
		return nil, nil, err
	}
	has := map[string]string{}
	for _, r := range tidb.Require {
		has[r.Mod.Path] = r.Mod.Version
	}
	errs := []error{tidb.AddRequire(ownModule, "v0.0.0"), tidb.AddReplace(ownModule, "", "./"+Folder+"/"+sourceFolder, "")}
	for _, r := range own.Require {
		if semver.Compare(has[r.Mod.Path], r.Mod.Version) < 0 {
			errs = append(errs, tidb.AddRequire(r.Mod.Path, r.Mod.Version))
		}
	}
	if tidb.Go == nil || version.Compare("go"+tidb.Go.Version, "go"+own.Go.Version) < 0 {
		errs = append(errs, tidb.AddGoStmt(own.Go.Version))
	}
	mod, err = tidb.Format()
	theirs, theirsErr := os.ReadFile(filepath.Join(dir, "go.sum"))
	ours, oursErr := fs.ReadFile(source, "go.sum")
	return mod, append(append(theirs, '\n'), ours...), errors.Join(append(errs, err, theirsErr, oursErr)...)
}
