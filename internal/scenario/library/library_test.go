package library

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/codec"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
)

// someInputs returns inputs of every length up to a little over the whole, the same ones in every release.
func someInputs(volume Volume, count int) [][]byte {
	inputs := make([][]byte, count)
	for i := range inputs {
		data := append([]byte(prefix), byte(volume))
		for block := range 3 {
			sum := sha256.Sum256(fmt.Appendf(nil, "%d %d", i, block))
			data = append(data, sum[:]...)
		}
		inputs[i] = data[:min(len(prefix)+1+i%400, len(data))]
	}
	return inputs
}

// A failure here means that stored inputs have changed their meaning. Undo the change, and add a volume.
func TestInputsKeepTheirMeaning(t *testing.T) {
	frozen := map[Volume]struct{ bases, inputs string }{
		'A': {"66449ee10919cf1001a04f3f", "1f685e3a5b9eb8acb6d78804"},
	}
	require.Len(t, frozen, len(volumes))
	for volume, want := range frozen {
		bases, inputs := sha256.New(), sha256.New()
		for _, b := range volume.Bases() {
			fmt.Fprintln(bases, b.ForSimulator(), Input{Base: b}.Text())
		}
		for _, data := range someInputs(volume, 3000) {
			in, ok := Read(data)
			require.True(t, ok)
			_, _ = io.WriteString(inputs, in.Text()+"\n")
		}
		assert.Equal(t, want.bases, fmt.Sprintf("%x", bases.Sum(nil)[:12]), "the bases of volume %c", volume)
		assert.Equal(t, want.inputs, fmt.Sprintf("%x", inputs.Sum(nil)[:12]), "the edits of volume %c", volume)
	}
}

func TestBasesParseAndReachWhatOnlyTwoNodesCanDo(t *testing.T) {
	var used feature.Set
	var text strings.Builder
	for _, b := range Latest.Bases() {
		if testing.Short() && b.Number%8 != 0 {
			continue
		}
		in, ok := Read(b.Bytes())
		require.True(t, ok)
		require.Equal(t, Input{Base: b}, in)
		require.Equal(t, strings.TrimSpace(b.entry().text), strings.TrimSpace(in.Text()), "a base with no edit")
		s, err := in.Script()
		require.NoError(t, err)
		used = used.Union(s.Uses())
		text.WriteString(in.Text())
	}
	assert.Empty(t, feature.Of(feature.Hold, feature.Lag, feature.BeforeImport, feature.FlipOwner, feature.SeveralNodes,
		feature.ForeignKey, feature.Check, feature.ExchangePartition).Minus(used).List())
	assert.Contains(t, text.String(), "tidb_ddl_enable_fast_reorg = OFF")
}

func TestOtherDialectsAreNotRead(t *testing.T) {
	for _, data := range []string{"", "\x9b\x9b\xe8", prefix, prefix + "2", prefix + string(Latest+1), "\xffDDLFUZzA"} {
		_, ok := Read([]byte(data))
		assert.False(t, ok, "%q", data)
	}
	assert.True(t, codec.Reserved(Start()), "no input of the first dialect may take on a new meaning")
}

func TestStartIsEmptyAndItsMutantsSpreadOverTheBases(t *testing.T) {
	in, ok := Read(Start())
	require.True(t, ok)
	s, err := in.Script()
	require.NoError(t, err)
	assert.Empty(t, s.Ops)

	rng, met := rand.New(rand.NewPCG(1, 1)), map[Base]bool{}
	for range 1000 {
		data := Start()
		data[len(prefix)+1+rng.IntN(numberBytes)] = byte(rng.Uint32())
		in, _ := Read(data)
		met[in.Base] = true
	}
	assert.Greater(t, len(met), 800)
}

func TestAChangeInOneSlotKeepsTheBaseAndTheOtherEdits(t *testing.T) {
	for _, data := range someInputs(Latest, 400)[Length:] {
		before, _ := Read(data)
		data[Length-1]++
		after, _ := Read(data)
		kept := max(before.Edits, after.Edits, 1) - 1
		require.Equal(t, before.Base, after.Base)
		require.Equal(t, before.edits[:kept], after.edits[:kept])
	}
}

func TestAValueChangesOnlyToAnotherOfItsSort(t *testing.T) {
	const kept = `setup INSERT INTO t VALUES (70, 'z')
submit j1 ALTER TABLE t ADD c2 CHAR(80)
exec c1 SET time_zone = '+09:00'
exec c1 PREPARE s1 FROM 'SELECT 60'
exec c1 SELECT /*+ NTH_PLAN(50) */ c1, X'40', @v3, 1e3 FROM t2
`
	got := map[string]bool{}
	for seed := range choices(200) {
		d := newDraft(kept + "exec c1 DO 1, 2, 'it''s 3', 'b', 4.5\n")
		d.choices = seed
		d.changeValue()
		last, ok := strings.CutPrefix(d.text(), kept+"exec c1 DO ")
		require.True(t, ok, d.text())
		got[strings.TrimSpace(last)] = true
	}
	assert.Equal(t, map[string]bool{
		"1, 2, 'it''s 3', 'b', 4.5": true, "1, 1, 'it''s 3', 'b', 4.5": true, "2, 2, 'it''s 3', 'b', 4.5": true,
		"1, 2, 'b', 'b', 4.5": true, "1, 2, 'it''s 3', 'it''s 3', 4.5": true,
	}, got)
}

func FuzzEveryInputIsAValidScenario(f *testing.F) {
	for _, data := range someInputs(Latest, 300) {
		f.Add(data[len(prefix)+1:])
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		in, ok := Read(slices.Concat([]byte(prefix), []byte{byte(Latest)}, body))
		require.True(t, ok)
		s, err := in.Script()
		require.NoError(t, err, in.Text())
		require.NoError(t, s.Fit(feature.Set{}, 1).Validate(), in.Text())
	})
}
