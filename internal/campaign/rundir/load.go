package rundir

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/ddlfuzz/ddlfuzz/history"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/cause"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/scriptparse"
)

// The names in a run folder.
const (
	runFile         = "run.json"
	lockFile        = ".lock"
	reserveFile     = ".reserve"
	coverageFile    = "coverage.log"
	findingsDir     = "findings"
	variantsDir     = "variants"
	corpusDir       = "corpus"
	pendingDir      = "pending"
	inconclusiveDir = "inconclusive"
	earlierDir      = "earlier"
	recordExt       = ".finding.json"

	// ReportFile is where the HTML report goes by default.
	ReportFile = "report.html"
)

// ErrNoRun says that a folder holds no campaign.
var ErrNoRun = errors.New("not a run folder")

// state is run.json. What changes often about a finding is here, and not in its record.
type state struct {
	*Run
	Tallies map[string]tally `json:"findings"`
}

type tally struct {
	Hits  int64  `json:"hits"`
	Known *Known `json:"known,omitempty"`
}

// record is a finding's own file. It holds all of the finding, so that one
// rename commits it; the files beside it are copies for people and tools.
type record struct {
	*Finding
	ScenarioText string `json:"scenario"`
	OriginalText string `json:"original"`
	HistoryText  string `json:"history"`
}

// Is reports whether dir holds a campaign.
func Is(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, runFile))
	return err == nil
}

// Load reads the campaign in dir, which may still be running.
func Load(dir string) (*Run, error) {
	path := filepath.Join(dir, runFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, fmt.Errorf("%s is %w: it has no %s; name the folder that was given to ddlfuzz run --out", dir, ErrNoRun, runFile)
	}
	if err != nil {
		return nil, err
	}
	saved, err := decodeState(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if saved.Findings, err = loadFindings(filepath.Join(dir, findingsDir)); err != nil {
		return nil, err
	}
	for _, f := range saved.Findings {
		if t, ok := saved.Tallies[f.Name]; ok {
			f.Hits, f.Known = max(f.Hits, t.Hits), t.Known
		}
	}
	return saved.Run, nil
}

func decodeState(data []byte) (state, error) {
	// The version is read first, since a later one may give any field another type.
	var version struct{ Format int }
	if err := json.Unmarshal(data, &version); err != nil {
		return state{}, fmt.Errorf("damaged, or not written by ddlfuzz: %w", err)
	}
	switch {
	case version.Format < 1:
		return state{}, errors.New("it has no format version, so ddlfuzz did not write it; use another folder")
	case version.Format > Format:
		return state{}, fmt.Errorf("this folder has format %d, and this ddlfuzz reads up to %d; upgrade ddlfuzz", version.Format, Format)
	}
	saved := state{Run: &Run{}}
	if err := json.Unmarshal(data, &saved); err != nil {
		return state{}, fmt.Errorf("damaged, or written by a later ddlfuzz: %w", err)
	}
	return saved, nil
}

func loadFindings(dir string) ([]*Finding, error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var findings []*Finding
	for _, e := range entries {
		name, ok := strings.CutSuffix(e.Name(), recordExt)
		if !ok || strings.HasPrefix(name, ".") {
			continue
		}
		path := filepath.Join(dir, e.Name())
		data, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) {
			continue // a running campaign has just joined it to another
		}
		if err != nil {
			return nil, err
		}
		f, err := decodeFinding(name, data)
		if err != nil {
			return nil, fmt.Errorf("%s is damaged; move it away to go on without that finding: %w", path, err)
		}
		findings = append(findings, f)
	}
	slices.SortStableFunc(findings, func(a, b *Finding) int { return cmp.Compare(a.FirstSeenSeconds, b.FirstSeenSeconds) })
	return findings, nil
}

func decodeFinding(name string, data []byte) (f *Finding, err error) {
	f = &Finding{Name: name}
	r := record{Finding: f}
	if err := json.Unmarshal(data, &r); err != nil {
		return nil, err
	}
	if f.Scenario, err = scriptparse.File(name+".scenario", []byte(r.ScenarioText)); err != nil {
		return nil, err
	}
	if f.Original, err = scriptparse.File(name+originalExt, []byte(r.OriginalText)); err != nil {
		return nil, err
	}
	if f.History, err = history.Load(strings.NewReader(r.HistoryText)); err != nil {
		return nil, err
	}
	// The folders of the first release hold no causes.
	if f.Cause.IsZero() {
		f.Cause = cause.Of(f.Finding, opaque.Unwrap(f.History))
	}
	for i, v := range f.Variants {
		if v.Cause.IsZero() {
			f.Variants[i].Cause = cause.FromFeatures(v.Signature, v.Features)
		}
	}
	return f, nil
}
