package inproc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/ddlfuzz/ddlfuzz/internal/engine/tidb/server"
	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/run/driver"
)

// maxLog bounds how much of one scenario's log is searched.
const maxLog = 8 << 20

// watched is a session that answers for the panics that TiDB logs and survives. One
// that it does not survive ends this process, and the Go test with it.
type watched struct {
	driver.Session
	log  string
	from int64
}

func logSize(path string) (int64, error) {
	if path == "" {
		return 0, nil
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		// TiDB makes the file with its first entry.
		if _, err = os.Stat(filepath.Dir(path)); err == nil {
			return 0, nil
		}
	}
	if err != nil {
		return 0, fmt.Errorf("TiDB's log cannot be read; give Log the file that TiDB writes: %w", err)
	}
	return info.Size(), nil
}

// Crash returns the first panic that was logged during the session.
func (w *watched) Crash(context.Context) *trace.Crash {
	file, err := os.Open(w.log)
	if err != nil {
		return nil // nothing has been logged yet
	}
	defer file.Close()
	from := w.from
	if info, err := file.Stat(); err == nil && info.Size() < from {
		from = 0 // it was rotated
	}
	text, _ := io.ReadAll(io.NewSectionReader(file, from, maxLog))
	if panics := server.PanicsIn(string(text)); len(panics) > 0 {
		return &trace.Crash{Site: panics[0].Site, Log: panics[0].Entry}
	}
	return nil
}
