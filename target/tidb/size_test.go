package tidb

import (
	"testing"

	"github.com/stretchr/testify/assert"

	engine "github.com/ddlfuzz/ddlfuzz/internal/engine/tidb"
)

func TestServersFollowTheCoresAndTheMemory(t *testing.T) {
	for _, c := range []struct {
		set            settings
		cores          int
		memory         int64
		servers, lanes int
	}{
		{cores: 2, memory: 24 << 30, servers: 2, lanes: 12},
		{cores: 1, servers: 2, lanes: 6},
		{cores: 16, memory: 8 << 30, servers: 4, lanes: 24},
		{cores: 4, memory: 1 << 30, servers: 1, lanes: 6},
		{set: settings{servers: 2}, cores: 4, memory: 1 << 30, servers: 2, lanes: 12},
	} {
		config := size(c.set, c.cores, c.memory, engine.Traits{})
		assert.Equal(t, [2]int{c.servers, c.lanes}, [2]int{config.Servers, config.Lanes}, "%+v", c)
	}
}
