package fuzz

import (
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/codec"
)

// firstFault is the lowest byte that opens a fault.
const firstFault = 0xe4

// offer gives p random inputs with no fault, on the bubble's clock, and returns how many ran.
func offer(p *picker, inputs int, between, run time.Duration) (runs int) {
	bytes := rand.NewChaCha8([32]byte{byte(inputs)})
	for range inputs {
		time.Sleep(between)
		data := make([]byte, 24)
		for i := range data {
			data[i] = byte(bytes.Uint64() % firstFault)
		}
		if p.picks(codec.Decode(data)) {
			began := time.Now()
			time.Sleep(run)
			p.ran(began)
			runs++
		}
	}
	return runs
}

func TestPickerRunsEverySeedAndThenSharesTheTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPicker("FuzzNone")
		require.Equal(t, 100, offer(p, 100, time.Millisecond, time.Second))
		require.InDelta(t, 100, offer(p, 1000, 100*time.Millisecond, time.Second), 30)
		require.Greater(t, offer(p, 500, time.Second, 100*time.Millisecond), 400, "runs are cheap beside Go's own work")
	})
}

func TestPickerTakesARareInputAndNotItsRepeats(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newPicker("FuzzNone")
		offer(p, 1000, 50*time.Millisecond, time.Second)
		cancelledDuplicate, runs := codec.Decode([]byte("\x9b\x9b\xe8")), 0
		require.True(t, p.picks(cancelledDuplicate))
		for range 50 {
			if p.picks(cancelledDuplicate) {
				runs++
			}
		}
		require.Less(t, runs, 10)
	})
}
