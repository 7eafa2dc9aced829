package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign"
	"github.com/ddlfuzz/ddlfuzz/target"
)

// baselineFlag names the earlier build that a campaign's findings are compared with.
type baselineFlag struct {
	given []string
	// spec is empty if there is no baseline.
	spec string
}

func (b *baselineFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&b.given, "baseline", nil, "replay each finding on this earlier build, a `target`, and fail only for regressions (default $DDLFUZZ_BASELINE)")
	_ = cmd.RegisterFlagCompletionFunc("baseline", completeTarget)
}

func (b *baselineFlag) configure(cmd *cobra.Command) error {
	switch {
	case len(b.given) == 0:
		b.spec = strings.TrimSpace(os.Getenv("DDLFUZZ_BASELINE"))
	case len(b.given) > 1:
		return usageError(cmd, errors.New("--baseline is given more than once"))
	default:
		if b.spec = strings.TrimSpace(b.given[0]); b.spec == "" {
			return usageError(cmd, errors.New("--baseline is empty"))
		}
	}
	return nil
}

// with opens the baseline as the target was, and closes it when use returns. With no baseline, use gets nil.
func (b *baselineFlag) with(cmd *cobra.Command, like targetFlags, use func(*campaign.Baseline) error) error {
	if b.spec == "" {
		return use(nil)
	}
	// It runs only what has failed, so one server is enough. It never shares a record of leftovers with the target.
	like.Servers, like.leftovers = max(like.Servers, 1), filepath.Join(like.leftovers, "baseline")
	opened := false
	err := like.withSpec(cmd, b.spec, func(t *target.Target) error {
		opened = true
		return use(&campaign.Baseline{Target: t, TargetName: publicName(b.spec), Build: fingerprint(b.spec)})
	})
	if !opened {
		return fmt.Errorf("the baseline: %w", err)
	}
	return err
}
