package campaign

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/corpusdir"
	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
)

// Merge adds the campaigns in other folders to that of dest: their corpora, their
// figures, and their findings, each by itself or in the group that it belongs to.
// It only reads the others, and changes nothing if one is damaged or on another
// engine. Merging a campaign again adds what is new, but no figures.
func Merge(dest *rundir.Folder, sources ...string) error {
	runs := make([]*rundir.Run, len(sources))
	first, firstDir := dest.Run, dest.Path()
	for i, src := range sources {
		from, err := rundir.Load(src)
		if err != nil {
			return err
		}
		if runs[i] = from; first == nil {
			first, firstDir = from, src
		}
		if !from.SameEngine(first.Subject) {
			return fmt.Errorf("%s is a campaign %s, unlike %s; the findings of two targets do not go in one list, but ddlfuzz corpus add takes a corpus alone",
				src, differs(from.Subject, first.Subject), firstDir)
		}
	}
	if dest.Run == nil && first != nil {
		if _, err := dest.Begin(first.Subject); err != nil {
			return err
		}
		dest.Run.Started, dest.Run.Seed = first.Started, first.Seed
	}
	for i, from := range runs {
		if err := mergeOne(dest, sources[i], from); err != nil {
			return err
		}
	}
	return nil
}

func mergeOne(dest *rundir.Folder, src string, from *rundir.Run) (err error) {
	run := dest.Run
	again := from.ID == run.ID || slices.Contains(run.Merged, from.ID)
	if err := mergeCorpora(dest, src); err != nil {
		return err
	}
	for _, f := range from.Findings {
		if err := mergeFinding(dest, f, again); err != nil {
			return err
		}
	}
	for _, seed := range from.Seeds {
		run.NoteSeed(seed)
	}
	if !again {
		run.Merged = append(append(run.Merged, from.Merged...), from.ID)
		run.NoSeeds = run.NoSeeds && from.NoSeeds
		run.Starts += from.Starts
		run.WhyInconclusive = cmp.Or(run.WhyInconclusive, from.WhyInconclusive)
		run.Join(&from.Figures)
	}
	if run.Coverage, err = countCoverage(dest.Path()); err != nil {
		return err
	}
	run.TakeSample()
	return dest.Save()
}

func mergeFinding(dest *rundir.Folder, f *rundir.Finding, again bool) error {
	key := corpusdir.Key(f.Original)
	for _, g := range dest.Run.Findings {
		if g.Signature != f.Signature || corpusdir.Key(g.Original) != key {
			continue
		}
		// It is the same hit, which one side may have taken further.
		if f.Status == rundir.Untriaged {
			return nil
		}
		if g.Status == rundir.Untriaged {
			f.Name, f.Hits = g.Name, max(f.Hits, g.Hits)
			*g = *f
			_, err := saveInGroup(dest, g)
			return err
		}
	}
	if again && slices.ContainsFunc(dest.Run.Findings, func(g *rundir.Finding) bool { return represents(g, f) }) {
		f.Hits = 0
	}
	_, err := saveInGroup(dest, f)
	return err
}

func mergeCorpora(dest *rundir.Folder, src string) error {
	tuples := map[string][]uint64{}
	noted, _, err := rundir.Coverage(src)
	if err != nil {
		return err
	}
	for _, e := range noted {
		tuples[e.Key] = e.Tuples
	}
	added, err := dest.Corpus().Join(rundir.CorpusOf(src))
	if err != nil {
		return err
	}
	for _, key := range added {
		if len(tuples[key]) == 0 {
			continue
		}
		if err := dest.Note(corpusdir.Entry{Key: key, Tuples: tuples[key]}); err != nil {
			return err
		}
	}
	_, err = dest.Pending().Join(rundir.PendingOf(src))
	return err
}

func countCoverage(dir string) (int, error) {
	noted, _, err := rundir.Coverage(dir)
	distinct := map[uint64]bool{}
	for _, e := range noted {
		for _, t := range e.Tuples {
			distinct[t] = true
		}
	}
	return len(distinct), err
}
