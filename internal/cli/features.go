package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
)

func newFeatures() *cobra.Command {
	return &cobra.Command{
		Use:   "features",
		Short: "List the features that run takes after --focus and --without",
		Long: `Features lists what a scenario may use, one a line: its name, and what it stands for.
Lint prints the same names for a file, and run takes them after --focus and --without.`,
		Example:           "  ddlfuzz features",
		Args:              arguments(0, 0),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, _ []string) error {
			width := len(slices.MaxFunc(feature.Names(), func(a, b string) int { return cmp.Compare(len(a), len(b)) }))
			var groups []string
			for _, group := range feature.Groups() {
				text := group.Name + ":\n"
				for _, f := range group.Features.List() {
					text += fmt.Sprintf("  %-*s  %s\n", width, f, f.About())
				}
				groups = append(groups, text)
			}
			_, err := fmt.Fprint(cmd.OutOrStdout(), strings.Join(groups, "\n"))
			return err
		},
	}
}

// featureFlags aim a campaign at some features, and keep it from others.
type featureFlags struct{ focus, without []string }

func (f *featureFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&f.focus, "focus", nil, "aim every scenario at these `features`, such as modify-column,partitions (default $DDLFUZZ_FOCUS)")
	cmd.Flags().StringArrayVar(&f.without, "without", nil, "generate nothing with these `features`, such as foreign-key,time-zone (default $DDLFUZZ_WITHOUT)")
	_ = cmd.RegisterFlagCompletionFunc("focus", completeFeature)
	_ = cmd.RegisterFlagCompletionFunc("without", completeFeature)
}

// completeFeature completes the last name of a list.
func completeFeature(_ *cobra.Command, _ []string, typed string) (words []string, _ cobra.ShellCompDirective) {
	before := typed[:strings.LastIndexByte(typed, ',')+1]
	for _, f := range feature.All().List() {
		if word := before + f.String(); strings.HasPrefix(word, typed) {
			words = append(words, cobra.CompletionWithDesc(word, f.About()))
		}
	}
	return words, cobra.ShellCompDirectiveNoFileComp
}

// noStrayFeature refuses any argument, and knows the commonest cause of one.
func noStrayFeature(cmd *cobra.Command, args []string) error {
	if stray, err := feature.Parse(args); err == nil && !stray.Empty() {
		return usageError(cmd, fmt.Errorf("%s is not part of a list; features go after --focus or --without, with commas and no spaces", stray.List()[0]))
	}
	return arguments(0, 0)(cmd, args)
}
