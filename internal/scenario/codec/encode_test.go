package codec

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

func runFitted(t *testing.T, on *target.Target, s *script.Script) replay.Result {
	info := opaque.Unwrap(on).Info()
	return replay.Run(t.Context(), on, opaque.Wrap[scenario.Scenario](s.Fit(info.Abilities, info.Nodes)))
}

func simulator(t *testing.T, defects ...string) *target.Target {
	on, err := sim.New(defects...)
	require.NoError(t, err)
	return on
}

func TestEncodedSeedsKeepTheirFindings(t *testing.T) {
	for _, seed := range corpus.Seeds() {
		if testing.Short() && strings.Contains(seed.Name(), "/") {
			continue // only the seeds that "go test -fuzz" starts from
		}
		t.Run(seed.Name(), func(t *testing.T) {
			decoded := Decode(Encode(opaque.Unwrap(seed)))
			require.NoError(t, decoded.Validate())
			assert.Empty(t, runFitted(t, simulator(t), decoded).Findings, decoded.String())
			if !opaque.Unwrap(seed).Needs().Intersect(feature.NodeFaults()).Empty() {
				return // a fuzz input has no way to crash or freeze a node
			}
			for _, build := range strings.Split(seed.Header("fails-on"), ",") {
				if defect, ok := strings.CutPrefix(strings.TrimSpace(build), "sim:"); ok {
					kept := slices.ContainsFunc(runFitted(t, simulator(t, defect), decoded).Findings, func(f oracle.Finding) bool {
						return strings.Contains(seed.Header("finds"), string(f.Kind))
					})
					assert.True(t, kept, "%s is not found by\n%s", defect, decoded)
				}
			}
		})
	}
}

func TestEncodeKeepsEqualitiesAndNotLiterals(t *testing.T) {
	s, err := scenario.Parse("seed", []byte(`
setup CREATE TABLE towns (id INT PRIMARY KEY, name VARCHAR(20) COLLATE utf8mb4_general_ci)
setup INSERT INTO towns VALUES (700, 'Oslo'), (40, 'bergen')
submit build CREATE UNIQUE INDEX by_name ON towns (name)
submit recode ALTER TABLE towns MODIFY name VARCHAR(30) COLLATE utf8mb4_bin
exec app@n2 PREPARE move FROM 'UPDATE towns SET name = ? WHERE id = 40'
advance build write-only
exec app@n2 SET @to = 'Oslo'
exec app@n2 EXECUTE move USING @to
expect ok`))
	require.NoError(t, err)
	assert.Equal(t, `setup CREATE TABLE t (a INT PRIMARY KEY, b VARCHAR(16) COLLATE utf8mb4_general_ci)
exec c1 INSERT INTO t VALUES (2, 'b'), (1, 'a')
submit j1 CREATE UNIQUE INDEX i1 ON t (b)
submit j2 ALTER TABLE t MODIFY COLUMN b VARCHAR(16) COLLATE utf8mb4_bin
exec c2@n2 PREPARE s1 FROM 'UPDATE t SET b = ? WHERE a = ?'
advance j1 write-only
exec c2@n2 EXECUTE s1 USING 'b', 1
`, Decode(Encode(opaque.Unwrap(s))).String())
}

// Density, with no guidance at all: plain random bytes must meet each founding defect.
func TestRandomBytesFindTheFoundingDefects(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs thousands of scenarios")
	}
	clean := simulator(t)
	for defect, inputs := range map[string]int{
		"rollback-by-name": 1000, "job-state-overwritten": 2000, "delete-ignores-handle": 20_000,
		"version-not-synced": 20_000, "version-hole-skipped": 20_000,
	} {
		broken, n := simulator(t, defect), 0
		for ; n < inputs; n++ {
			s := Decode(garbage(n, 48, false))
			if runFitted(t, broken, s).Verdict == replay.Finding && runFitted(t, clean, s).Verdict == replay.Pass {
				break
			}
		}
		t.Logf("%s: input %d", defect, n)
		assert.Less(t, n, inputs, defect)
	}
}
