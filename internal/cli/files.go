package cli

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/corpusdir"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/input"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

// fuzzInput matches the names that Go's fuzzer, libFuzzer and ClusterFuzz give their files.
var fuzzInput = regexp.MustCompile(`^([a-z-]+-)?[0-9a-f]{16,64}$|^clusterfuzz-testcase-`)

// loadAll reads files, and the scenarios and fuzz inputs below folders. Of a run
// folder, it reads the part that inRun names. It tells of every bad file at once.
func loadAll(paths []string, inRun func(dir string) string) ([]*script.Script, error) {
	var all []*script.Script
	var errs []error
	for _, path := range paths {
		if rundir.Is(path) {
			part := inRun(path)
			if entries, _ := os.ReadDir(part); len(entries) == 0 {
				errs = append(errs, fmt.Errorf("the run in %s has no %s", path, filepath.Base(part)))
				continue
			}
			path = part
		}
		files, err := expand(path)
		errs = append(errs, err)
		for _, file := range files {
			s, err := loadOne(file)
			all, errs = append(all, s), append(errs, err)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return all, nil
}

func loadOne(path string) (*script.Script, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is a folder; name one file", path)
	}
	return input.Load(path)
}

func expand(root string) ([]string, error) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}, nil //nolint:nilerr // reading the file words the error
	}
	var files []string
	// The separator makes the walk follow a root that is a link.
	start := root + string(filepath.Separator)
	err := filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == start {
			return err
		}
		name := entry.Name()
		hidden := strings.HasPrefix(name, ".")
		switch {
		case entry.IsDir() && hidden:
			return filepath.SkipDir
		case entry.IsDir() || hidden:
		case strings.EqualFold(filepath.Ext(name), corpusdir.Ext), fuzzInput.MatchString(name), inGoCorpus(path):
			files = append(files, path)
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		err = fmt.Errorf("%s holds no %s file and no fuzz input", root, corpusdir.Ext)
	}
	return files, err
}

// inGoCorpus reports whether path is in a folder such as testdata/fuzz/FuzzX, where inputs have any name.
func inGoCorpus(path string) bool {
	abs, err := filepath.Abs(path)
	return err == nil && filepath.Ext(abs) == "" && strings.HasPrefix(filepath.Base(filepath.Dir(abs)), "Fuzz")
}

// refuseEmpty keeps a regression file that lost its lines from passing.
func refuseEmpty(files ...*script.Script) error {
	var errs []error
	for _, s := range files {
		if len(s.Ops) == 0 {
			errs = append(errs, fmt.Errorf("%s:1: the file has no operation, so there is nothing to run", s.Name))
		}
	}
	return errors.Join(errs...)
}

func corpusOfRun(dir string) string { return string(rundir.CorpusOf(dir)) }

func operations(s *script.Script) string { return printable.Plural(len(s.Ops), "operation") }
