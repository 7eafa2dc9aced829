package fuzz

import (
	"os"
	"path/filepath"
	"time"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/guide"
)

// picker chooses the inputs that a worker runs on a slow target. It aims to spend
// as long on runs as Go takes to offer inputs, which depends on how much code it instruments.
type picker struct {
	filter *guide.NoveltyFilter
	// exempt is how many more inputs run whatever they hold.
	exempt int
	// lead is by how much the runs have taken longer than all else, up to the moment last.
	lead time.Duration
	last time.Time
}

// maxLead keeps one slow run, or one pause, from deciding for long.
const maxLead = 5 * time.Second

// newPicker exempts as many inputs as there may be seeds. A worker gets those first, and is not told which they are.
func newPicker(test string) *picker {
	const added = 100 // with f.Add, the embedded ones included
	stored, _ := os.ReadDir(filepath.Join("testdata", "fuzz", test))
	return &picker{filter: guide.NewNoveltyFilter(), exempt: added + len(stored), last: time.Now()}
}

func (p *picker) picks(s *script.Script) bool {
	p.lead, p.last = max(p.lead-time.Since(p.last), -maxLead), time.Now()
	if p.lead > 0 {
		p.filter.Narrow()
	} else {
		p.filter.Widen()
	}
	p.exempt--
	return p.filter.Passes(s) || p.exempt >= 0
}

// ran notes the end of a run.
func (p *picker) ran(began time.Time) {
	p.lead, p.last = min(p.lead+time.Since(began), maxLead), time.Now()
}
