// Package postgres runs scenarios on PostgreSQL, where the online schema changes
// are CREATE INDEX, DROP INDEX and REINDEX, each with CONCURRENTLY.
package postgres

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/target"
	"github.com/ddlfuzz/ddlfuzz/target/postgres/internal/cluster"
)

// oldestMajor is the first release with all that the gates need.
const oldestMajor = 13

// An Option changes how a target is opened.
type Option func(*settings)

type settings struct {
	disruptive bool
	servers    int
}

// Disruptive lets ddlfuzz, as a superuser, edit the system catalog of its own
// database on a server that it did not start. That is how it holds a job inside
// the build and the validation.
func Disruptive() Option { return func(s *settings) { s.disruptive = true } }

// Servers sets how many clusters postgres-bin: may start. Each runs one scenario
// at a time. Zero leaves the default: one for each core, up to 8.
func Servers(n int) Option { return func(s *settings) { s.servers = n } }

// Open returns the target that spec names: postgres://USER[:PASS]@HOST:PORT[/DATABASE]
// for a running server, or postgres-bin:DIR for temporary clusters made with the
// programs in DIR.
func Open(ctx context.Context, spec string, options ...Option) (*target.Target, error) {
	var set settings
	for _, apply := range options {
		apply(&set)
	}
	var e *engine
	var err error
	switch scheme, rest, _ := strings.Cut(spec, ":"); {
	case set.servers < 0:
		err = fmt.Errorf("cannot run on %d servers", set.servers)
	case scheme == "postgres-bin" && rest != "":
		e, err = openPrograms(ctx, rest, set)
	case (scheme == "postgres" || scheme == "postgresql") && strings.HasPrefix(rest, "//"):
		e, err = openServer(ctx, spec, set)
	default:
		err = errors.New("a PostgreSQL target is postgres://USER[:PASS]@HOST:PORT or postgres-bin:DIR")
	}
	if err != nil {
		return nil, err
	}
	return opaque.Wrap[target.Target](driver.Driver(e)), nil
}

func openPrograms(ctx context.Context, dir string, set settings) (*engine, error) {
	programs, err := cluster.Find(ctx, dir)
	if err != nil {
		return nil, err
	}
	if set.servers == 0 {
		set.servers = min(runtime.GOMAXPROCS(0), 8)
	}
	return newEngine(programs.Version, set.servers, &lane{programs: &programs, caller: driver.CallerOf(ctx), privileges: privileges{superuser: true, hooks: true, twoPhase: true}})
}

// privileges says what ddlfuzz may do on a server.
type privileges struct{ superuser, hooks, twoPhase bool }

// engine hands each scenario a lane to itself.
type engine struct {
	info driver.Info
	// room holds a token for each lane that is in use.
	room chan struct{}

	mu     sync.Mutex
	idle   []*lane // a stack, so that a server starts only when the others are busy
	closed bool
}

func newEngine(version string, lanes int, pattern *lane) (*engine, error) {
	digits := version[:len(version)-len(strings.TrimLeft(version, "0123456789"))]
	if major, _ := strconv.Atoi(digits); major < oldestMajor {
		return nil, fmt.Errorf("PostgreSQL %s is too old; ddlfuzz needs %d or later", version, oldestMajor)
	}
	e := &engine{room: make(chan struct{}, lanes), info: driver.Info{
		Engine: trace.Engine{Name: "postgres", Version: version, Rules: trace.Rules{
			UncountedWrites: true, FailedBuildsRemain: true, SnapshotWrites: true,
		}},
		Abilities: feature.Of(
			feature.Cancel, feature.Kill, feature.AddIndex, feature.AddUniqueIndex, feature.DropIndex, feature.Reindex,
			feature.UniqueKey, feature.CompositeIndex, feature.ExpressionIndex, feature.Decimal, feature.Datetime,
			feature.Insert, feature.Replace, feature.InsertIgnore, feature.Upsert, feature.Update, feature.Delete,
			feature.Select, feature.IndexRead, feature.ForUpdate, feature.Prepared, feature.BinaryPrepared,
			feature.Transaction, feature.ReadCommitted, feature.Vacuum),
		Nodes: 1,
		Lanes: lanes,
	}}
	if pattern.twoPhase {
		e.info.Abilities = e.info.Abilities.With(feature.TwoPhase)
	}
	if pattern.hooks {
		e.info.Abilities = e.info.Abilities.With(feature.BeforeImport)
	} else if pattern.superuser {
		e.info.Withheld = feature.Of(feature.BeforeImport)
	}
	for range lanes {
		e.idle = append(e.idle, &lane{programs: pattern.programs, server: pattern.server, privileges: pattern.privileges, caller: pattern.caller, identity: pattern.identity})
	}
	return e, nil
}

func (e *engine) Info() driver.Info { return e.info }

// Open ignores alone, since no two scenarios ever share a server.
func (e *engine) Open(ctx context.Context, _ *script.Script, _ bool) (driver.Session, error) {
	select {
	case e.room <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	e.mu.Lock()
	if e.closed {
		e.mu.Unlock()
		<-e.room
		return nil, errors.New("the target is closed")
	}
	l := e.idle[len(e.idle)-1]
	e.idle = e.idle[:len(e.idle)-1]
	e.mu.Unlock()

	s, err := openSession(ctx, l, func() error { return e.giveBack(l) })
	if err != nil {
		return nil, l.unreachable(errors.Join(err, l.dropDatabase(), e.giveBack(l)))
	}
	return s, nil
}

func (e *engine) giveBack(l *lane) error {
	defer func() { <-e.room }()
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closed {
		return l.close()
	}
	e.idle = append(e.idle, l)
	return nil
}

// Close closes the idle lanes. A busy one is closed when its scenario ends.
func (e *engine) Close() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	var err error
	for _, l := range e.idle {
		err = errors.Join(err, l.close())
	}
	e.idle, e.closed = nil, true
	return err
}
