package scenario

import (
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/scriptparse"
)

// Parse reads and validates the text of a scenario file. An error starts with
// name and the line, as in "a.scenario:3: …".
func Parse(name string, data []byte) (*Scenario, error) {
	s, err := scriptparse.File(name, data)
	if err != nil {
		return nil, err
	}
	return opaque.Wrap[Scenario](s), nil
}
