package rundir

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/corpusdir"
)

// Folder is a run folder that this process alone may write. It is not safe for concurrent use.
type Folder struct {
	// Run is nil if the folder holds no campaign and Begin has not been called.
	Run *Run
	// Attachments are written beside each finding.
	Attachments []Attachment

	path    string
	lock    *flock.Flock
	unsaved map[*Finding]bool
}

// Open makes the folder if need be, locks it and reads its campaign. The lock
// ends with the process, however that ends.
func Open(path string) (*Folder, error) {
	if err := os.MkdirAll(path, 0o777); err != nil {
		return nil, fmt.Errorf("making the run folder: %w", err)
	}
	d := &Folder{path: path, unsaved: map[*Finding]bool{}, lock: flock.New(filepath.Join(path, lockFile), flock.SetPermissions(0o644))}
	switch locked, err := d.lock.TryLock(); {
	case err != nil:
		return nil, fmt.Errorf("locking the run folder: %w", err)
	case !locked:
		return nil, fmt.Errorf("another ddlfuzz is using %s; wait for it, or give this one a folder of its own", path)
	}
	if err := d.load(); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

func (d *Folder) load() (err error) {
	d.Run, err = Load(d.path)
	if err == nil {
		d.removeTemporaries()
	}
	if !errors.Is(err, ErrNoRun) {
		return err
	}
	for _, name := range []string{findingsDir, pendingDir} {
		if entries, _ := os.ReadDir(d.join(name)); len(entries) > 0 {
			return fmt.Errorf("%s has files in %s but no %s, so it is not known whose they are; use another folder", d.path, name, runFile)
		}
	}
	return nil
}

// removeTemporaries removes the temporary files of a writer that was killed.
func (d *Folder) removeTemporaries() {
	temporary := regexp.MustCompile(`^\.(run\.json|go\.mod|.*[0-9a-f]{6}(-[0-9]+)?[._][a-z.]+)[0-9]+$`)
	for _, dir := range []string{".", findingsDir, variantsDir, corpusDir, pendingDir, inconclusiveDir} {
		entries, _ := os.ReadDir(d.join(dir))
		for _, e := range entries {
			if temporary.MatchString(e.Name()) {
				_ = os.Remove(d.join(dir, e.Name()))
			}
		}
	}
}

// Close lets go of the folder. It saves nothing.
func (d *Folder) Close() error { return d.lock.Close() }

// Reserve sets aside room on the disk, if there is a megabyte, for
// what is still to be saved when the disk fills. Unreserve frees it.
func (d *Folder) Reserve() {
	room := make([]byte, 1<<20)
	_, _ = rand.Read(room) // zeros take no room on a disk that compresses
	if os.WriteFile(d.join(reserveFile), room, 0o644) != nil {
		d.Unreserve()
	}
}

// Unreserve frees the room that Reserve took.
func (d *Folder) Unreserve() { _ = os.Remove(d.join(reserveFile)) }

// Path returns the folder as it was named.
func (d *Folder) Path() string { return d.path }

func (d *Folder) join(names ...string) string { return filepath.Join(d.path, filepath.Join(names...)) }

// CorpusOf returns the corpus of a run folder. Any other folder is taken to be a corpus itself.
func CorpusOf(dir string) corpusdir.Dir {
	if Is(dir) {
		return corpusdir.Dir(filepath.Join(dir, corpusDir))
	}
	return corpusdir.Dir(dir)
}

// PendingOf returns what Pending would for the run folder dir.
func PendingOf(dir string) corpusdir.Dir { return corpusdir.Dir(filepath.Join(dir, pendingDir)) }

// Corpus holds the scenarios that added coverage.
func (d *Folder) Corpus() corpusdir.Dir { return corpusdir.Dir(d.join(corpusDir)) }

// Pending holds scenarios that failed like a listed finding, until triage tells whether they are that one.
func (d *Folder) Pending() corpusdir.Dir { return corpusdir.Dir(d.join(pendingDir)) }

// Inconclusive holds one scenario for each of the figures' reasons.
func (d *Folder) Inconclusive() corpusdir.Dir { return corpusdir.Dir(d.join(inconclusiveDir)) }

// Begin makes Run a campaign on that subject. A campaign on another subject
// first moves, whole, to the folder that Begin returns, so that its findings are
// neither lost nor taken for the new one's.
func (d *Folder) Begin(subject Subject) (movedTo string, err error) {
	if d.Run != nil && d.Run.continuedBy(subject) {
		d.Run.Subject, d.Run.NoSeeds = subject, subject.NoSeeds && d.Run.NoSeeds
		return "", d.WriteMissing()
	}
	if d.Run != nil {
		if movedTo, err = d.archive(); err != nil {
			return "", fmt.Errorf("moving the earlier campaign out of the way: %w", err)
		}
	}
	d.Run = &Run{Format: Format, ID: strings.ToLower(rand.Text()[:12]), Subject: subject, Started: time.Now().UTC().Truncate(time.Second)}
	return movedTo, d.Save()
}

func (s Subject) continuedBy(next Subject) bool {
	return s.Target == next.Target && s.Schema == next.Schema && s.SameEngine(next) && (s.NoSeeds || !next.NoSeeds)
}

// SameEngine reports whether two campaigns ran on one build of one engine, wherever that was, and beside one baseline.
func (s Subject) SameEngine(other Subject) bool {
	if (s.Baseline == nil) != (other.Baseline == nil) || s.Baseline != nil && !s.Baseline.SameEngine(*other.Baseline) {
		return false
	}
	a, b := s.Engine.Version, other.Engine.Version
	// A folder of the first release lacks the name of the build after a version that has no commit.
	sameVersion := a == b || strings.HasPrefix(a, b+" (") && namesNoCommit(s) || strings.HasPrefix(b, a+" (") && namesNoCommit(other)
	return s.Engine.Name == other.Engine.Name && sameVersion && s.Build == other.Build
}

// namesNoCommit reports whether the name of the build comes from its program, or is unknown.
func namesNoCommit(s Subject) bool {
	return s.Build != "" || strings.HasSuffix(s.Engine.Version, "(commit unknown)")
}

// Describe names the engine, as in "tidb 8.5.0".
func (s Subject) Describe() string { return strings.TrimSpace(s.Engine.Name + " " + s.Engine.Version) }

// archive copies run.json first and removes it last, so that wherever it is
// killed, each file lies beside the run.json that it belongs to.
func (d *Folder) archive() (string, error) {
	earlier, _ := os.ReadDir(d.join(earlierDir))
	var dest string
	for n := len(earlier) + 1; ; n++ {
		dest = d.join(earlierDir, strconv.Itoa(n)+"-"+slug(d.Run.Engine.Name))
		if _, err := os.Lstat(dest); err != nil {
			break
		}
	}
	if err := os.MkdirAll(dest, 0o777); err != nil {
		return "", err
	}
	if err := d.saveTo(dest); err != nil {
		return "", err
	}
	for _, name := range []string{findingsDir, variantsDir, pendingDir, inconclusiveDir, corpusDir, coverageFile, ReportFile} {
		if err := os.Rename(d.join(name), filepath.Join(dest, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return "", err
		}
	}
	return dest, os.Remove(d.join(runFile))
}

// Save writes the figures, and each finding's count of hits.
func (d *Folder) Save() error { return d.saveTo(d.path) }

func (d *Folder) saveTo(dir string) error {
	saved := state{Run: d.Run, Tallies: map[string]tally{}}
	for _, f := range d.Run.Findings {
		saved.Tallies[f.Name] = tally{Hits: f.Hits, Known: f.Known}
	}
	return WriteFile(filepath.Join(dir, runFile), asJSON(saved))
}

// slug turns text into a short part of a file's name.
func slug(text string) string {
	words := strings.FieldsFunc(strings.ToLower(text), func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < '0' || r > '9')
	})
	for len(words) > 1 && len(strings.Join(words, "-")) > 48 {
		words = words[:len(words)-1]
	}
	joined := strings.Join(words, "-")
	return joined[:min(len(joined), 48)]
}
