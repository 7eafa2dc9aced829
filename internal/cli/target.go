package cli

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/health"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/leftover"
	"github.com/ddlfuzz/ddlfuzz/internal/engine/program"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/target"
	"github.com/ddlfuzz/ddlfuzz/target/open"
	"github.com/ddlfuzz/ddlfuzz/target/postgres"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

const targetsHelp = `Targets, for --target or DDLFUZZ_TARGET:
  sim                          the simulator, with no defect (the default)
  sim:NAME[,NAME...], sim:all  the simulator, with defects from "ddlfuzz defects"
  tidb://USER[:PASS]@HOST:PORT[?status=PORT][&node=HOST:PORT:STATUS]
                               a running TiDB; for TLS add &tls-ca=FILE, and for
                               a client certificate &tls-cert=FILE&tls-key=FILE
  tidb-bin:PATH                a tidb-server program, which ddlfuzz starts and stops
  tidb-bin:PATH?pd=HOST:PORT&nodes=N
                               N of them on your PD and storage, to crash and freeze
  attached[:nodes=N,ingest=off,dist=on]
                               the linked TiDB, in the program that "attach" prepares
  postgres://...               a running PostgreSQL
  postgres-bin:DIR             a folder of PostgreSQL's programs, for a temporary cluster`

// openFailure is the error of a target that was well written, but did not answer.
type openFailure struct{ error }

// targetFlags are the flags of every command that opens a target.
type targetFlags struct {
	specs []string
	open.Settings
	// leftovers is the folder that records what is to be undone on a running server, or "".
	leftovers string
	// outage is how long a scenario waits for a server that is out of reach. A campaign has a limit of its own.
	outage time.Duration
	// notices is set while a target is open.
	notices *notices
}

func (f *targetFlags) register(cmd *cobra.Command) {
	f.outage = time.Minute
	// The variable is read later: as a default it would show in the help, with its password.
	cmd.Flags().StringArrayVar(&f.specs, "target", nil, "the `database` to test (default $DDLFUZZ_TARGET, or else sim)")
	cmd.Flags().BoolVar(&f.Disruptive, "disruptive", false, "on a server that ddlfuzz did not start, allow owner flips, SET GLOBAL and SQL that may leave its database")
	_ = cmd.RegisterFlagCompletionFunc("target", completeTarget)
}

func (f *targetFlags) registerSize(cmd *cobra.Command) {
	cmd.Flags().IntVar(&f.Lanes, "lanes", 0, "run `N` scenarios at once (default: as suits the target)")
	cmd.Flags().IntVar(&f.Servers, "servers", 0, "start `N` servers, for tidb-bin: and postgres-bin: (default: as suits the machine)")
}

func completeTarget(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	words := []string{"sim", "sim:all", "tidb://", "tidb-bin:", "postgres://", "postgres-bin:"}
	for _, d := range sim.Defects() {
		words = append(words, "sim:"+d.Name)
	}
	return words, cobra.ShellCompDirectiveNoSpace | cobra.ShellCompDirectiveNoFileComp
}

func (f *targetFlags) all() []string {
	if len(f.specs) > 0 {
		return f.specs
	}
	return []string{cmp.Or(strings.TrimSpace(os.Getenv("DDLFUZZ_TARGET")), "sim")}
}

// named reports whether the user has named a target.
func (f *targetFlags) named() bool {
	return len(f.specs) > 0 || strings.TrimSpace(os.Getenv("DDLFUZZ_TARGET")) != ""
}

// with opens the one target, and closes it when use returns.
func (f *targetFlags) with(cmd *cobra.Command, use func(*target.Target) error) error {
	if len(f.all()) > 1 {
		return usageError(cmd, errors.New("only replay takes --target more than once"))
	}
	return f.withSpec(cmd, f.all()[0], use)
}

func (f *targetFlags) withSpec(cmd *cobra.Command, spec string, use func(*target.Target) error) error {
	const most = 1024
	if f.Lanes < 0 || f.Servers < 0 || f.Lanes > most || f.Servers > most {
		return usageError(cmd, fmt.Errorf("--lanes and --servers go from 1 to %d", most))
	}
	if strings.TrimSpace(spec) == "" {
		// An unset shell variable must not turn a test of a server into one of the simulator.
		return usageError(cmd, errors.New("--target is empty"))
	}
	options := []open.Option{
		open.Servers(f.Servers), open.Lanes(f.Lanes), open.Scheme("postgres", openPostgres),
		open.Scheme("postgresql", openPostgres), open.Scheme("postgres-bin", openPostgres), open.Scheme("attached", openAttached),
	}
	if f.Disruptive {
		options = append(options, open.Disruptive())
	}
	f.notices = &notices{out: cmd.ErrOrStderr()}
	store := new(leftover.Store)
	if f.leftovers != "" {
		var damaged error
		if store, damaged = leftover.Open(f.leftovers); damaged != nil {
			f.notices.say("passing over a damaged record of what was left on a server: " + damaged.Error())
		}
	}
	defer store.Close()
	defer f.notices.afterInterrupt(cmd.Context(), publicName(spec))()
	opened := health.Expect(f.notices.say, publicName(spec)+" to be ready")
	t, err := open.Target(driver.WithCaller(cmd.Context(), driver.Caller{Notify: f.notices.say, Leftovers: store}), spec, options...)
	opened()
	if unreachable := new(net.OpError); err != nil && (errors.As(err, &unreachable) || errors.Is(err, context.DeadlineExceeded) || cmd.Context().Err() != nil) {
		return exitError{inconclusive, openFailure{err}}
	}
	if err != nil {
		return err
	}
	defer func() {
		if err := t.Close(); err != nil {
			f.notices.say("ddlfuzz: cleaning up: " + err.Error())
		}
	}()
	f.notices.unmatchedLeftovers(store)
	if f.outage == 0 {
		return use(t)
	}
	outage := &health.Outage{Limit: f.outage, Notify: f.notices.say}
	return use(opaque.Wrap[target.Target](outage.Retrying(opaque.Unwrap(t), nil)))
}

func openPostgres(ctx context.Context, spec string, settings open.Settings) (*target.Target, error) {
	var options []postgres.Option
	if settings.Disruptive {
		options = append(options, postgres.Disruptive())
	}
	if settings.Servers != 0 {
		options = append(options, postgres.Servers(settings.Servers))
	}
	if dir, ok := strings.CutPrefix(spec, "postgres-bin:"); ok {
		spec = "postgres-bin:" + program.Path(dir)
	}
	return postgres.Open(ctx, spec, options...)
}

// fingerprint identifies the program that a target string names, if it names one.
// A build from a changed tree keeps its version, but not its size and build id.
func fingerprint(spec string) string {
	_, path, _ := strings.Cut(strings.TrimSpace(spec), ":")
	path, _ = program.Split(path)
	path = program.Path(path)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	sum := sha256.New()
	_, _ = io.CopyN(sum, file, 1<<20) // a short file is read whole
	return fmt.Sprintf("%x-%d", sum.Sum(nil)[:6], info.Size())
}
