package park

import (
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/pingcap/failpoint"
)

// Point is a place in TiDB at which a hook runs.
type Point uint8

// The points, in the order in which a job meets them.
const (
	Dispatch Point = iota
	Delivery
	Step
	Scan
	Batch
	Commit
	Committed
	VersionWait
	Synced
	Return
	Reload
	pointCount
)

// site says where a point is in TiDB's source, and what its hook does.
type site struct {
	pkg string
	// names are those that the point has had, the newest first. A hook is put on each.
	names []string
	hook  func(*Hooks, arguments)
}

// sites is the one table of TiDB's failpoints.
func sites() [pointCount]site {
	return [...]site{
		Dispatch:    {"ddl", []string{"beforeLoadAndDeliverJobs"}, (*Hooks).onDispatch},
		Delivery:    {"ddl", []string{"beforeDeliveryJob"}, (*Hooks).onDelivery},
		Step:        {"ddl", []string{"beforeRunOneJobStep", "onJobRunBefore"}, (*Hooks).onStep},
		Scan:        {"ddl", []string{"afterBackfillScan"}, (*Hooks).onScan},
		Batch:       {"ddl", []string{"betweenBackfillBatches"}, (*Hooks).onBatch},
		Commit:      {"ddl", []string{"beforeCommitJobStep"}, (*Hooks).onCommit},
		Committed:   {"ddl", []string{"beforeWaitSchemaSynced", "beforeWaitSchemaChanged"}, (*Hooks).onCommitted},
		VersionWait: {"ddl", []string{"afterOwnerVersionWait", "afterWaitVersionSynced"}, (*Hooks).onVersionWait},
		Synced:      {"ddl", []string{"afterWaitSchemaSynced", "onJobUpdated"}, (*Hooks).onSynced},
		Return:      {"ddl", []string{"afterDeliveryJob"}, (*Hooks).onReturn},
		Reload:      {"domain", []string{"beforeReloadSchema"}, (*Hooks).onReload},
	}
}

// String returns the point's newest name.
func (p Point) String() string { return sites()[p].names[0] }

// Names returns the names that the point has had, the newest first.
func (p Point) Names() []string { return sites()[p].names }

// Path returns the full name of the point's failpoint.
func (p Point) Path() string { return sites()[p].path(p.String()) }

func (s site) path(name string) string { return "github.com/pingcap/tidb/pkg/" + s.pkg + "/" + name }

// Stepping returns the points without which jobs cannot be parked at all.
func Stepping() []Point { return []Point{Dispatch, Delivery, Step, Committed, Synced, Return} }

func (h *Hooks) install() error {
	for point, site := range sites() {
		for _, name := range site.names {
			path := site.path(name)
			if _, err := failpoint.Status(path); err == nil {
				return fmt.Errorf("the failpoint %s is already enabled: a process has one set of failpoints, so close the other in-process target first", path)
			}
			// A variadic hook fits any call, so no type of TiDB's is needed.
			hook := func(args ...any) {
				// Newer versions of TiDB have a failpoint of their own under this point's older name, with one argument.
				if Point(point) == VersionWait && len(args) == 1 {
					return
				}
				h.mu.Lock()
				defer h.mu.Unlock()
				h.fired[point] = true
				site.hook(h, arguments{Point(point), args, h})
				h.broadcast()
			}
			if err := failpoint.EnableCall(path, hook); err != nil {
				return fmt.Errorf("enabling %s: %w", path, err)
			}
			h.enabled = append(h.enabled, path)
		}
	}
	return nil
}

func (h *Hooks) uninstall() error {
	var errs []error
	for _, path := range h.enabled {
		errs = append(errs, failpoint.Disable(path))
	}
	h.enabled = nil
	return errors.Join(errs...)
}

// arguments are what TiDB passed to a hook. They are found by type, not by position.
type arguments struct {
	point  Point
	values []any
	hooks  *Hooks
}

// argument returns the first argument of type T. If there is none, the hook's line is wrong, and Trouble says so.
func argument[T any](args arguments) (value T, ok bool) {
	for _, v := range args.values {
		if value, ok = v.(T); ok {
			return value, true
		}
	}
	args.hooks.fail(fmt.Errorf("the hook %s was called without its argument of type %s", args.point, reflect.TypeFor[T]()))
	return value, false
}

func (a arguments) context() (context.Context, bool) { return argument[context.Context](a) }

// jobInfo is what a hook needs of TiDB's *model.Job.
type jobInfo struct {
	id    int64
	query string
	state jobState
}

// jobState is the part of *model.Job's methods that the hooks use.
type jobState interface {
	IsPaused() bool
	IsSynced() bool
	IsCancelled() bool
	IsRollbackDone() bool
}

// leaves reports whether a job that has just committed that version, or none, gives up its worker.
func (j jobInfo) leaves(version int64) bool {
	return j.state.IsPaused() || j.state.IsSynced() || j.state.IsCancelled() || j.state.IsRollbackDone() && version == 0
}

// job returns the job among the arguments. TiDB passes a nil one once it has left the queue.
func (a arguments) job() (jobInfo, bool) {
	for _, v := range a.values {
		pointer := reflect.ValueOf(v)
		if pointer.Kind() != reflect.Pointer || pointer.Type().Elem().Kind() != reflect.Struct {
			continue
		}
		if pointer.IsNil() {
			return jobInfo{}, false
		}
		id, query := pointer.Elem().FieldByName("ID"), pointer.Elem().FieldByName("Query")
		if job, ok := v.(jobState); ok && id.CanInt() && query.Kind() == reflect.String {
			return jobInfo{id.Int(), query.String(), job}, true
		}
	}
	a.hooks.fail(fmt.Errorf("the hook %s was called without the job", a.point))
	return jobInfo{}, false
}
