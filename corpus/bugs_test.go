package corpus_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/corpus"
)

func TestTheTableOfBugsNamesTheBuildsOfItsSeeds(t *testing.T) {
	page, err := os.ReadFile("../docs/bugs.md")
	require.NoError(t, err)
	failsOn := map[string][]string{}
	for _, seed := range corpus.Seeds() {
		failsOn[seed.Name()] = listed(seed, "fails-on")
	}
	references, link := []string{"2026-04", "2024-12", "2024-04"}, regexp.MustCompile(`\(\.\./corpus/seeds/([^)]+)\)`)
	rows := 0
	for row := range strings.Lines(string(page)) {
		seeds := link.FindAllStringSubmatch(row, -1)
		if seeds == nil {
			continue
		}
		builds := slices.DeleteFunc(slices.Clone(references), func(build string) bool {
			return !slices.ContainsFunc(seeds, func(seed []string) bool { return slices.Contains(failsOn[seed[1]], "tidb-"+build) })
		})
		want := strings.Join(builds, ", ")
		if len(builds) == len(references) {
			want = "all"
		}
		assert.Equal(t, want, strings.Split(row, " | ")[1], seeds[0][1])
		rows++
	}
	require.Positive(t, rows)
}

func TestTheLiveBugsAreListedFirst(t *testing.T) {
	page, err := os.ReadFile("../docs/bugs.md")
	require.NoError(t, err)
	sections := strings.Split(string(page), "\n## ")[1:]
	require.True(t, strings.HasPrefix(sections[0], "Live on 2026-04\n"))
	for i, section := range sections {
		for row := range strings.Lines(section) {
			if !strings.Contains(row, "(../corpus/seeds/") {
				continue
			}
			builds := strings.Split(row, " | ")[1]
			assert.Equal(t, i == 0, builds == "all" || strings.Contains(builds, "2026-04"), row)
		}
	}
}
