// Package corpus holds the regression seeds: scenarios of known bugs, and their controls.
//
// A seed's headers say what it shows. "finds" lists kinds of finding, any one of
// which it gives on each target that "fails-on" lists.
package corpus

import (
	"embed"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/ddlfuzz/ddlfuzz/scenario"
)

//go:embed seeds
var files embed.FS

// Seeds returns every seed, in the order of their names. A name is the path
// below seeds/, such as "cancel-queued-duplicate.scenario".
func Seeds() []*scenario.Scenario { return slices.Clone(parsed()) }

var parsed = sync.OnceValue(func() []*scenario.Scenario {
	var seeds []*scenario.Scenario
	err := fs.WalkDir(files, "seeds", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || path.Ext(name) != ".scenario" {
			return err
		}
		data, err := files.ReadFile(name)
		if err != nil {
			return err
		}
		seed, err := scenario.Parse(strings.TrimPrefix(name, "seeds/"), data)
		seeds = append(seeds, seed)
		return err
	})
	if err != nil {
		// The seeds are compiled in, so this is a broken build, which the package's test catches.
		panic("corpus: " + err.Error())
	}
	slices.SortFunc(seeds, func(a, b *scenario.Scenario) int { return strings.Compare(a.Name(), b.Name()) })
	return seeds
})
