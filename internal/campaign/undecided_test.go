package campaign

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/known"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
)

func TestAFindingThatOnlyLooksKnownIsNoPass(t *testing.T) {
	bug := &rundir.Known{Bug: "some-bug"}
	bugs := []*known.Bug{{Name: bug.Bug}}
	perhaps := &rundir.Finding{Status: rundir.Untriaged, Known: bug}
	settled := &rundir.Finding{Status: rundir.Minimized, Known: bug}
	bySignature := &rundir.Finding{Status: rundir.Untriaged, Known: &rundir.Known{Bug: "a line of format 1"}}
	fresh := &rundir.Finding{Status: rundir.Minimized}
	assert.True(t, undecided([]*rundir.Finding{settled, perhaps}, bugs))
	assert.False(t, undecided([]*rundir.Finding{settled, bySignature}, bugs))
	assert.False(t, undecided([]*rundir.Finding{perhaps, fresh}, bugs), "a new finding fails the run")
}
