// Package cli is the ddlfuzz command line. Results go to standard output, and
// progress and errors to standard error.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/signal"
	"regexp"
	"runtime/debug"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

// exitCode is how the program ends. It is an error too, for a command that has said all that it has to.
type exitCode int

const (
	nothingFound exitCode = 0
	found        exitCode = 1
	badUsage     exitCode = 2
	inconclusive exitCode = 3
)

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// exitError is an error with its exit code. Any other error is bad usage or a bad file.
type exitError struct {
	code exitCode
	error
}

func (e exitError) Unwrap() error { return e.error }

// Main runs the command line and returns its exit code. The first Ctrl-C ends
// the work and cleans up; a second ends the program at once.
func Main(args []string, stdout, stderr io.Writer, options ...Option) int {
	var linked linkage
	for _, apply := range options {
		apply(&linked)
	}
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // under nohup, a run outlives its terminal
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.WithValue(context.Background(), linkageKey{}, linked), signals...)
	defer stop()
	context.AfterFunc(ctx, stop)

	root := newRoot(linked.source)
	root.SetArgs(append([]string{}, args...))
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := refuseMisplacedLogins(args)
	if err == nil {
		err = root.ExecuteContext(ctx)
	}
	code := nothingFound
	if err == nil || errors.As(err, &code) {
		return int(code)
	}
	message := withoutTargets(strings.TrimSpace(err.Error()), args)
	fmt.Fprintln(stderr, "ddlfuzz:", printable.Text(message))
	failure := exitError{code: badUsage}
	errors.As(err, &failure)
	return int(failure.code)
}

func newRoot(source fs.FS) *cobra.Command {
	root := &cobra.Command{
		Use:   "ddlfuzz",
		Short: "Fuzz a database's online schema changes",
		Long: `ddlfuzz interleaves schema changes with reads and writes, step by step, on TiDB,
on PostgreSQL or on a simulator. It checks the data after each, and shrinks what
fails to a short file that replays.

Exit codes: 0 nothing found, 1 a finding, 2 bad usage or a bad file, 3 inconclusive.`,
		Example: `  ddlfuzz run --target sim:rollback-by-name --stop-on-first
  ddlfuzz report ddlfuzz-out
  ddlfuzz run --target tidb://root@127.0.0.1:4000 --duration 10m`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(badFlag)
	root.AddCommand(newRun(), newReplay(), newMinimize(), newShow(), newExport(), newLint(), newFeatures(), newDefects(),
		newCorpus(), newKnown(), newReport(), newAttach(source), newBench())
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			cmd.Example = "  source <(ddlfuzz completion bash)"
			needsSubcommand(cmd)
		case "help":
			cmd.Example = "  ddlfuzz help corpus merge"
		}
	}
	return root
}

func version() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

func usageError(cmd *cobra.Command, err error) error {
	return fmt.Errorf("%w\nusage: %s\nSee %q.", err, cmd.UseLine(), cmd.CommandPath()+" --help") //nolint:revive,staticcheck // it ends the output
}

// oneDash finds a long flag, written as Go's own tools take it, in the flag parser's error.
var oneDash = regexp.MustCompile(`^unknown shorthand flag: .* in -([a-z-]{2,})`)

func badFlag(cmd *cobra.Command, err error) error {
	if match := oneDash.FindStringSubmatch(err.Error()); match != nil && cmd.Flags().Lookup(match[1]) != nil {
		err = fmt.Errorf("-%s takes two dashes: --%[1]s", match[1])
	}
	return usageError(cmd, err)
}

// arguments accepts from least to most arguments; a negative most is no limit.
// It never repeats one, since a target string in the wrong place may hold a password.
func arguments(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		for _, arg := range args {
			if strings.Contains(arg, "://") {
				return usageError(cmd, errors.New("an argument looks like a target; a target goes after --target"))
			}
		}
		switch {
		case len(args) < least:
			return usageError(cmd, errors.New("too few arguments"))
		case most >= 0 && len(args) > most:
			return usageError(cmd, errors.New("too many arguments"))
		}
		return nil
	}
}

// needsSubcommand makes a mistyped subcommand an error, where cobra would print help and succeed.
func needsSubcommand(cmd *cobra.Command) *cobra.Command {
	cmd.Args = cobra.ArbitraryArgs
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var names []string
		for _, sub := range cmd.Commands() {
			names = append(names, sub.Name())
		}
		return fmt.Errorf("%s needs one of these commands after it: %s", cmd.Name(), strings.Join(names, ", "))
	}
	return cmd
}

func printJSON(w io.Writer, line any) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	return enc.Encode(line)
}
