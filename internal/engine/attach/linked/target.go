package linked

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/inprocess"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/server"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/target"
)

const (
	maxNodes = 3
	// maxLanes is about as many scenarios as one owner has workers for.
	maxLanes = 6
	// stopLimit is how long TiDB gets to stop. A job that will not end can keep it from stopping.
	stopLimit = 30 * time.Second
)

// Shape is what a target string asks for.
type Shape struct {
	Nodes int
	// Ingest builds indexes through the ingest pipeline while fast reorg is on.
	Ingest bool
	// Distributed runs that pipeline in distributed tasks.
	Distributed bool
}

func parseShape(spec string) (Shape, error) {
	shape := Shape{Nodes: 1, Ingest: true}
	name, list, _ := strings.Cut(strings.ToLower(strings.TrimSpace(spec)), ":")
	if name != scheme {
		return shape, fmt.Errorf("this program fuzzes the TiDB that it links, and %s names another; unset it", targetVariable)
	}
	for _, option := range strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(", &", r) }) {
		var err error
		switch key, value, _ := strings.Cut(option, "="); {
		case key == "nodes":
			if shape.Nodes, err = strconv.Atoi(value); err != nil || shape.Nodes < 1 || shape.Nodes > maxNodes {
				return shape, fmt.Errorf("nodes goes from 1 to %d", maxNodes)
			}
		case key == "ingest" && (value == "on" || value == "off"):
			shape.Ingest = value == "on"
		case key == "dist" && (value == "on" || value == "off"):
			shape.Distributed = value == "on"
		default:
			return shape, errors.New("write attached, or add nodes=N, ingest=off or dist=on, as in attached:nodes=2,ingest=off")
		}
	}
	if shape.Distributed && (!shape.Ingest || shape.Nodes > 1) {
		return shape, errors.New("dist=on needs the ingest path and one node, since nodes with no ports have one name in a task")
	}
	return shape, nil
}

// Run is the life of one TiDB.
type Run struct {
	Shape
	// Dir is an empty folder, and Log the file to log to.
	Dir, Log string
	stops    []func()
}

// OnStop adds to what ends the run. The last that is added comes first.
func (r *Run) OnStop(stop func()) { r.stops = append(r.stops, stop) }

func (r *Run) stop() {
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for _, stop := range slices.Backward(r.stops) {
			stop()
		}
	}()
	select {
	case <-stopped:
	case <-time.After(stopLimit):
	}
	_ = os.RemoveAll(r.Dir) // or else it goes with its parent
}

// AwaitRetirement returns when a node whose campaign was cancelled has stepped down, which it does in the background.
func AwaitRetirement(isOwner func() bool) {
	for isOwner() {
		time.Sleep(time.Millisecond)
	}
}

func (p *Program) open(ctx context.Context, spec string, owned inprocess.Owned) (*target.Target, error) {
	shape, err := parseShape(spec)
	if err != nil {
		return nil, err
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
	self, _ := os.Executable() // without it, the build has no name
	owned.Lanes = cmp.Or(owned.Lanes, min(4*runtime.GOMAXPROCS(0), maxLanes))
	owned.Program = server.Build(self) + ", in-process"
	if !shape.Ingest {
		owned.Program += " without ingest"
	}
	globals := server.Globals()
	if shape.Distributed {
		owned.Program += " with distributed tasks"
		owned.Backfills, globals = driver.WithDistributedTasks, append(globals, "tidb_enable_dist_task = ON")
	}
	owned.Start = func() (inprocess.TiDB, func(), error) {
		dir, err := os.MkdirTemp(p.temp, "")
		if err != nil {
			return inprocess.TiDB{}, nil, err
		}
		r := &Run{Shape: shape, Dir: dir, Log: filepath.Join(dir, "tidb.log")}
		nodes, err := p.Start(r)
		if err != nil {
			r.stop()
		}
		return inprocess.TiDB{Nodes: nodes, Log: r.Log, Globals: globals}, r.stop, err
	}
	d, err := owned.Open(ctx)
	if err != nil {
		return nil, fmt.Errorf("starting the checkout's TiDB: %w", err)
	}
	p.started.Store(true)
	return opaque.Wrap[target.Target](d), nil
}
