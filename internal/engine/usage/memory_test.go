package usage_test

import (
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/usage"
)

func TestFreeMemory(t *testing.T) {
	assert.Zero(t, usage.FreeMemory(fstest.MapFS{}))
	for limit, want := range map[string]int64{"max\n": 8 << 30, "2147483648\n": 2 << 30, "17179869184\n": 8 << 30} {
		assert.Equal(t, want, usage.FreeMemory(fstest.MapFS{
			"proc/meminfo":             {Data: []byte("MemTotal: 16777216 kB\nMemAvailable:    8388608 kB\nBuffers: 1 kB\n")},
			"sys/fs/cgroup/memory.max": {Data: []byte(limit)},
		}), limit)
	}
}
