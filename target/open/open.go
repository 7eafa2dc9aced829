// Package open turns a target string, as --target and DDLFUZZ_TARGET take it, into a target.
//
//	sim, sim:NAME[,NAME…], sim:all                the simulator, with those defects
//	tidb://USER[:PASS]@HOST:PORT[?status=PORT]    a running TiDB
//	tidb-bin:PATH                                 a tidb-server program to start
//	tidb-bin:PATH?pd=HOST:PORT&nodes=N            several of them, on a running PD and its storage
//
// It does not link the PostgreSQL driver: a program that wants those targets adds them with [Scheme].
package open

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/program"
	"github.com/ddlfuzz/ddlfuzz/internal/text/spelling"
	"github.com/ddlfuzz/ddlfuzz/target"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
	"github.com/ddlfuzz/ddlfuzz/target/tidb"
)

// Settings is what the options asked for. Zero leaves a number to the target.
type Settings struct {
	Disruptive     bool
	Servers, Lanes int
}

// An Opener opens the targets of one scheme. It gets the whole target string.
type Opener func(ctx context.Context, spec string, settings Settings) (*target.Target, error)

// An Option changes how a target is opened.
type Option func(*config)

type config struct {
	Settings
	schemes map[string]Opener
}

// Disruptive allows, on a server that ddlfuzz did not start, acts that reach
// beyond its own databases: owner flips, SET GLOBAL, and raw SQL that may leave its database.
func Disruptive() Option { return func(c *config) { c.Disruptive = true } }

// Servers sets how many servers to start, for a target that starts its own.
func Servers(n int) Option { return func(c *config) { c.Servers = n } }

// Lanes sets how many scenarios may run at once.
func Lanes(n int) Option { return func(c *config) { c.Lanes = n } }

// Scheme hands the target strings that start with name and a colon to opener.
func Scheme(name string, opener Opener) Option {
	return func(c *config) { c.schemes[strings.ToLower(name)] = opener }
}

// Target opens the target that spec names. An empty spec is the simulator. The
// caller closes the target. An error never holds a password.
func Target(ctx context.Context, spec string, options ...Option) (*target.Target, error) {
	c := config{schemes: map[string]Opener{"sim": openSim, "tidb": openTiDB, "tidb-bin": openTiDB}}
	for _, apply := range options {
		apply(&c)
	}
	if spec = strings.TrimSpace(spec); spec == "" {
		spec = "sim"
	}
	typed, _, _ := strings.Cut(spec, ":")
	scheme := strings.ToLower(typed)
	opener, ok := c.schemes[scheme]
	if !ok {
		return nil, c.unknown(spec, scheme)
	}
	return opener(ctx, scheme+spec[len(typed):], c.Settings)
}

var plainWord = regexp.MustCompile(`^[a-z][a-z-]{0,31}$`)

// unknown repeats at most the first word of spec, since the rest may hold a password in any syntax.
func (c config) unknown(spec, scheme string) error {
	const forms = "use sim, sim:DEFECT, tidb://USER[:PASS]@HOST:PORT or tidb-bin:PATH"
	names := slices.Sorted(maps.Keys(c.schemes))
	switch {
	case strings.HasPrefix(scheme, "postgres") && c.schemes["postgres"] == nil:
		return fmt.Errorf("PostgreSQL targets are not linked into this program; run them with the ddlfuzz command, or %s", forms)
	case scheme == "mysql" || strings.Contains(spec, "@tcp("):
		return fmt.Errorf("unknown kind of target; a running TiDB is written tidb://USER[:PASS]@HOST:PORT")
	case strings.ContainsAny(spec[:1], "/.~"):
		return fmt.Errorf("the target is a bare path; a tidb-server program is written tidb-bin:PATH")
	case !plainWord.MatchString(scheme):
		return fmt.Errorf("the target does not start with one of %s; %s", strings.Join(names, ", "), forms)
	case slices.Contains(defectNames(), scheme):
		return fmt.Errorf("unknown kind of target %q; did you mean sim:%[1]s?", scheme)
	}
	if hint := spelling.Hint(scheme, names); hint != "" {
		return fmt.Errorf("unknown kind of target %q%s", scheme, hint)
	}
	return fmt.Errorf("unknown kind of target %q, which is none of %s; %s", scheme, strings.Join(names, ", "), forms)
}

func openSim(_ context.Context, spec string, _ Settings) (*target.Target, error) {
	_, list, listed := strings.Cut(spec, ":")
	defects := strings.Fields(strings.ReplaceAll(strings.ToLower(list), ",", " "))
	if listed && len(defects) == 0 || strings.ContainsAny(list, ":@/=") {
		return nil, fmt.Errorf(`write sim, sim:all or sim:NAME[,NAME…]; "ddlfuzz defects" lists the names`)
	}
	names := defectNames()
	for _, name := range defects {
		if hint := spelling.Hint(name, names); hint != "" && name != "all" && !slices.Contains(names, name) {
			return nil, fmt.Errorf("the simulator has no defect %q%s", name, hint)
		}
	}
	return sim.New(defects...)
}

func defectNames() []string {
	var names []string
	for _, d := range sim.Defects() {
		names = append(names, d.Name)
	}
	return names
}

func openTiDB(ctx context.Context, spec string, settings Settings) (*target.Target, error) {
	options := []tidb.Option{tidb.Servers(settings.Servers), tidb.Lanes(settings.Lanes)}
	if settings.Disruptive {
		options = append(options, tidb.Disruptive())
	}
	if path, ok := strings.CutPrefix(spec, "tidb-bin:"); ok {
		path, cluster := program.Split(path)
		spec = "tidb-bin:" + program.Path(path) + cluster
	}
	return tidb.Open(ctx, spec, options...)
}
