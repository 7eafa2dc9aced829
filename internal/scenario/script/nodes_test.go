package script_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

func TestOnlyFaultsThatActAreListedAndEachNodeEndsUp(t *testing.T) {
	s := &script.Script{Ops: []script.Op{
		{Verb: script.Thaw}, {Verb: script.Freeze, Node: 1}, {Verb: script.Freeze, Node: 1}, {Verb: script.Crash}, {Verb: script.Freeze}, {Verb: script.Crash},
	}}
	assert.Equal(t, "freeze n2\ncrash n1\nrestart n1\nthaw n2\n", (&script.Script{Ops: s.NodeFaults()}).String())
	_, ok := s.Spared(2)
	assert.False(t, ok)
	spared, _ := s.Spared(4)
	assert.Equal(t, script.Node(3), spared)
}
