// Package attach prepares a TiDB checkout for fuzzing in one process. It reads the checkout's
// source, and writes a folder with a test that starts that TiDB, copies of the files that need
// a hook, and the overlay and go.mod with which Go builds them. Nothing else is changed.
package attach

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Folder is what Attach writes in a checkout. The underscore keeps it out of Go's "./...".
const Folder = "_ddlfuzz"

// Names within Folder. Attach replaces only these, so findings and saved inputs stay.
const (
	sourceFolder  = "source"
	overlayFolder = "overlay"
	overlayFile   = "overlay.json"
	moduleFile    = "tidb.mod"
	sumFile       = "tidb.sum"
	// harnessPackage lies in the copy of this module, so it may import what is internal.
	harnessPackage = "attached"
)

// Result says how to use an attached checkout.
type Result struct {
	// Dir is the checkout's absolute path.
	Dir string
	// Build is the command, for a POSIX shell in Dir, that makes the program Folder/ddlfuzz.
	Build string
	// Warnings name each ability that the checkout lacks, and why.
	Warnings []string
}

// Attach writes Folder in the checkout at dir. source is this module's.
func Attach(dir string, source fs.FS) (Result, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return Result{}, err
	}
	mod, sum, err := moduleFiles(dir, source)
	if err != nil {
		return Result{}, err
	}
	c := &checkout{dir: dir, positions: token.NewFileSet(), packages: map[string][]*file{}, added: map[string]string{}}
	if len(c.files(ddlPackage)) == 0 {
		return Result{}, cmp.Or(c.err, fmt.Errorf("%s has no %s; a checkout from before TiDB 7.5 cannot be attached", dir, ddlPackage))
	}
	if _, rewritten := c.function(ddlPackage, "_curpkg_"); rewritten {
		return Result{}, errors.New("the checkout's failpoints are switched on; run make failpoint-disable first")
	}
	h := &harness{checkout: c, Dir: dir, Hashes: map[string]string{}, Functions: c.markFunctions()}
	var warnings []string
	h.Ingest, warnings = c.addIngest()
	warnings = slices.Concat(c.addHooks(), c.addElection(), warnings, c.shortenWaits())

	out, err := c.overlay(h.Hashes)
	if err != nil {
		return Result{}, err
	}
	out[moduleFile], out[sumFile] = mod, sum
	tests, err := h.files()
	if err = cmp.Or(c.err, err); err != nil {
		return Result{}, err
	}
	for name, text := range tests {
		out[path.Join(sourceFolder, harnessPackage, name)] = text
	}
	return Result{Dir: dir, Build: c.buildCommand(), Warnings: warnings}, write(filepath.Join(dir, Folder), source, out)
}

// overlay returns the edited copies and Go's list of them, by their paths in Folder. It fills in the hash of each original.
// The list's paths are relative, so that it fits by whatever links the checkout is reached.
func (c *checkout) overlay(hashes map[string]string) (out map[string][]byte, err error) {
	out = map[string][]byte{}
	replace := map[string]string{}
	add := func(original string, text []byte) {
		name := path.Join(overlayFolder, original+".txt") // or gofmt and linters that walk the tree would take it for source
		out[name], replace[original] = text, path.Join(Folder, name)
	}
	for _, files := range c.packages {
		for _, f := range files {
			if len(f.insertions) > 0 {
				add(f.path, f.edited())
				hashes[f.path] = fmt.Sprintf("%x", sha256.Sum256(f.text))
			}
		}
	}
	for name, text := range c.added {
		add(name, []byte(text))
	}
	out[overlayFile], err = json.MarshalIndent(struct{ Replace map[string]string }{replace}, "", "  ")
	return out, err
}

// buildCommand gives coverage counters only to the packages that a schema change and a write go through.
func (c *checkout) buildCommand() string {
	words := []string{"go test -c -vet=off -o " + Folder + "/ddlfuzz", "-mod=mod -modfile " + Folder + "/" + moduleFile + " -overlay " + Folder + "/" + overlayFile}
	for _, pkg := range []string{ddlPackage, "pkg/table/tables", "pkg/executor", "pkg/infoschema"} {
		words = append(words, "-gcflags ./"+pkg+"=-d=libfuzzer")
	}
	return strings.Join(append(words, path.Join(ownModule, harnessPackage)), " \\\n    ")
}

func write(folder string, source fs.FS, files map[string][]byte) error {
	ignore := filepath.Join(folder, ".gitignore")
	const ignoreText = "# Written by ddlfuzz attach.\n*\n"
	if entries, _ := os.ReadDir(folder); len(entries) > 0 {
		if text, _ := os.ReadFile(ignore); string(text) != ignoreText {
			return fmt.Errorf("%s was not written by ddlfuzz attach; move it away", folder)
		}
	}
	err := cmp.Or(
		os.MkdirAll(folder, 0o777), os.WriteFile(ignore, []byte(ignoreText), 0o666),
		os.RemoveAll(filepath.Join(folder, sourceFolder)), os.RemoveAll(filepath.Join(folder, overlayFolder)),
	)
	if err != nil {
		return err
	}
	if err := os.CopyFS(filepath.Join(folder, sourceFolder), source); err != nil {
		return err
	}
	for name, text := range files {
		name = filepath.Join(folder, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(name), 0o777), os.WriteFile(name, text, 0o666)); err != nil {
			return err
		}
	}
	return nil
}
