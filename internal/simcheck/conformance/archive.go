package conformance

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/ddlfuzz/ddlfuzz/history"
)

// Write stores histories one after another, compressed together.
func Write(w io.Writer, histories []*history.History) error {
	z, err := gzip.NewWriterLevel(w, gzip.BestCompression)
	if err != nil {
		return err
	}
	for _, h := range histories {
		if err := h.Save(z); err != nil {
			return err
		}
	}
	return z.Close()
}

// Read returns the histories that Write stored.
func Read(r io.Reader) ([]*history.History, error) {
	z, err := gzip.NewReader(r)
	if err != nil {
		return nil, err
	}
	var histories []*history.History
	for decoder := json.NewDecoder(z); ; {
		var saved json.RawMessage
		var h *history.History
		if err = decoder.Decode(&saved); errors.Is(err, io.EOF) {
			return histories, nil
		} else if err == nil {
			h, err = history.Load(bytes.NewReader(saved))
		}
		if err != nil {
			return nil, fmt.Errorf("reading history %d: %w", len(histories)+1, err)
		}
		histories = append(histories, h)
	}
}
