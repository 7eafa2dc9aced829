package linked

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/attach"
)

const flagsPrefix = "reached-"

// saveReach writes a worker's flags where the first process finds them.
func (p *Program) saveReach() {
	flags := make([]byte, len(p.Reached))
	for i := range flags {
		if p.Reached[i].Load() {
			flags[i] = 1
		}
	}
	_ = renameio.WriteFile(filepath.Join(p.temp, flagsPrefix+strconv.Itoa(os.Getpid())), flags, 0o600) // the next call tries again
}

// unreached returns the functions that neither this process nor a worker has run.
func (p *Program) unreached() (functions []string) {
	files, _ := os.ReadDir(p.temp)
	for _, file := range files {
		if !strings.HasPrefix(file.Name(), flagsPrefix) {
			continue
		}
		p.started.Store(true)
		flags, _ := os.ReadFile(filepath.Join(p.temp, file.Name()))
		for i, flag := range flags[:min(len(flags), len(p.Reached))] {
			p.Reached[i].CompareAndSwap(false, flag == 1)
		}
	}
	for i, name := range p.Functions {
		if !p.Reached[i].Load() {
			functions = append(functions, name)
		}
	}
	return functions
}

// reportReach lists what a run of TiDB never reached.
func (p *Program) reportReach(w io.Writer) {
	unreached, path := p.unreached(), filepath.Join(p.Dir, attach.Folder, "unreached.txt")
	if !p.started.Load() {
		return
	}
	if err := os.WriteFile(path, []byte(strings.Join(append(unreached, ""), "\n")), 0o666); err != nil {
		fmt.Fprintln(w, "ddlfuzz:", err)
		return
	}
	fmt.Fprintf(w, "This run reached %d of the %d functions of pkg/ddl. %s lists the rest.\n", len(p.Functions)-len(unreached), len(p.Functions), path)
}
