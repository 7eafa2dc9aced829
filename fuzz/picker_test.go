package fuzz

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/input"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/library"
)

// offer reports whether p runs the input.
func offer(t *testing.T, p *picker, data []byte) bool {
	if !p.wants(data) {
		return false
	}
	s, err := input.Decode(data)
	require.NoError(t, err)
	return p.begin(data, s)
}

// edited returns the n-th input on a base. About one in four has an edit.
func edited(b library.Base, n int) []byte {
	data := b.Bytes()
	data[len(data)-2], data[len(data)-1] = byte(n>>8), byte(n)
	return data
}

// asMutant puts data in a buffer like that of Go's mutator.
func asMutant(data []byte) []byte { return slices.Grow(slices.Clone(data), 1<<25) }

func TestPickerPrefersNewBasesUntilTheyRunOut(t *testing.T) {
	p, bases := newPicker(driver.Info{Abilities: feature.All()}), library.Latest.Bases()
	for i, b := range bases[:40] {
		require.True(t, offer(t, p, b.Bytes()))
		require.False(t, offer(t, p, b.Bytes()), "the same scenario again")
		for n := range 20 {
			offer(t, p, edited(bases[0], 20*i+n))
		}
	}
	assert.Equal(t, 40/newPerRepeat, p.repeats)
	for n := range 10 * patience {
		offer(t, p, edited(bases[1], n))
	}
	assert.Greater(t, p.repeats, 40/newPerRepeat+4)

	p.retire(bases[2].Bytes())
	for n := range 10 * patience {
		require.False(t, offer(t, p, edited(bases[2], n)))
	}
}

func TestPickerTakesTheBasesThatWereWrittenForItsTarget(t *testing.T) {
	tidb, sim := newPicker(driver.Info{Abilities: feature.All()}), newPicker(driver.Info{Abilities: feature.All().Without(feature.RawSQL)})
	for _, b := range library.Latest.Bases() {
		require.Equal(t, b.ForSimulator(), sim.wants(b.Bytes()))
		require.Equal(t, !b.ForSimulator(), tidb.wants(b.Bytes()))
	}
}

func TestPickerTellsTheFirstDialectFromADamagedPrefix(t *testing.T) {
	p, bases := newPicker(driver.Info{Abilities: feature.All()}), library.Latest.Bases()
	for _, b := range bases[:2*libraryPerOther] {
		require.False(t, offer(t, p, b.Bytes()[1:]))
		require.True(t, offer(t, p, b.Bytes()))
	}
	for n := range 100 {
		offer(t, p, []byte{0x9b, byte(n), 0x9b, 0xe8})
	}
	assert.Equal(t, 2, p.others)
}

func TestOnlyMutantsArePassedOver(t *testing.T) {
	h := testHarness(t, simulator(t, "rollback-by-name"), "", "")
	h.picker, h.minimizeFor = newPicker(h.info), 0
	data := seedInput(t, "cancel-queued-duplicate")
	skip, err := h.check(asMutant(data))
	require.NoError(t, err)
	assert.NotEmpty(t, skip)
	for range 2 {
		_, err = h.check(data)
		assert.ErrorContains(t, err, "index-vanished")
	}
}
