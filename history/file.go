package history

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/scriptparse"
)

// version is that of the saved form. A field may be added without raising it,
// if a reader that ignores the field still judges rightly.
const version = 1

type (
	header struct {
		Version int `json:"ddlfuzz_history"`
	}
	file struct {
		header
		trace.Trace
		Steps []step `json:"steps"` // hides the trace's
	}
	// step stores its operation as text, which outlives any change to the SQL tree.
	step struct {
		Text string `json:"op"`
		Line int    `json:"line,omitempty"`
		trace.Step
	}
)

// Save writes h as JSON, which every later release can load.
func (h *History) Save(w io.Writer) error {
	f := file{header: header{version}, Trace: *opaque.Unwrap(h), Steps: []step{}}
	for _, s := range f.Trace.Steps {
		f.Steps = append(f.Steps, step{s.Op.String(), s.Op.Line, s})
	}
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(f); err != nil {
		return fmt.Errorf("saving a history: %w", err)
	}
	return nil
}

// Load reads what Save wrote. It refuses a damaged history, and one from a later release.
func Load(r io.Reader) (*History, error) {
	record, err := load(r)
	if err != nil {
		return nil, fmt.Errorf("loading a history: %w", err)
	}
	return opaque.Wrap[History](record), nil
}

func load(r io.Reader) (*trace.Trace, error) {
	data, err := io.ReadAll(r)
	if err != nil {
		return nil, err
	}
	// The version is read alone first, since a later one may have any shape.
	var f file
	switch err := json.Unmarshal(data, &f.header); {
	case err != nil:
		return nil, fmt.Errorf("the file is damaged, or is no history: %w", err)
	case f.Version > version:
		return nil, fmt.Errorf("it has version %d, and this release reads version %d: upgrade ddlfuzz to read it", f.Version, version)
	case f.Version < 1:
		return nil, errors.New(`the file is no history: it has no "ddlfuzz_history" version`)
	}
	if err := json.Unmarshal(data, &f); err != nil {
		return nil, fmt.Errorf("the file is damaged: %w", err)
	}
	record := &f.Trace
	for i, s := range f.Steps {
		if s.Op, err = scriptparse.Line(s.Text); err != nil {
			return nil, fmt.Errorf("the file is damaged: step %d: %w", i+1, err)
		}
		s.Op.Line = s.Line
		record.Steps = append(record.Steps, s.Step)
	}
	if err := validate(record); err != nil {
		return nil, fmt.Errorf("the file is damaged: %w", err)
	}
	return record, nil
}
