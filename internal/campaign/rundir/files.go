package rundir

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2/maybe"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/corpusdir"
)

const (
	originalExt = ".original"
	historyExt  = ".history.json"
	// ownModule keeps the regression tests out of the ./... of a module around the folder.
	ownModule = "// This file keeps the tests here out of any module around this folder.\nmodule ddlfuzz-findings\n"
)

// Attachment is a file that is made from a finding and kept beside it.
type Attachment struct {
	// Suffix follows the finding's name, and starts with a dot or an underscore.
	Suffix string
	Write  func(io.Writer, *Run, *Finding) error
}

// ErrNoAttachment is what an Attachment's Write returns for a finding that has no such file.
var ErrNoAttachment = errors.New("the finding has no such file")

// File returns the path of the finding's scenario, in the run folder dir.
func (f *Finding) File(dir string) string {
	return filepath.Join(dir, findingsDir, f.Name+corpusdir.Ext)
}

// Put adds a finding to the run or, if it has it, saves its new state. It gives a name to one that has none.
func (d *Folder) Put(f *Finding) error {
	err := d.put(f)
	if delete(d.unsaved, f); err != nil {
		d.unsaved[f] = true
	}
	return err
}

// Unsaved reports whether the last Put of f failed.
func (d *Folder) Unsaved(f *Finding) bool { return d.unsaved[f] }

func (d *Folder) put(f *Finding) error {
	isNew := !slices.Contains(d.Run.Findings, f)
	if isNew {
		d.name(f)
		d.Run.Findings = append(d.Run.Findings, f)
	}
	if err := save(d.join(findingsDir, "go.mod"), false, asText(ownModule)); err != nil {
		return err
	}
	// A new record goes first, as WriteMissing makes the rest from it. A changed one
	// goes last, so that a kill leaves work to do again and never a stale copy.
	if isNew {
		if err := d.writeRecord(f); err != nil {
			return err
		}
		return d.writeCopies(f, true)
	}
	if err := d.writeCopies(f, true); err != nil {
		return err
	}
	return d.writeRecord(f)
}

func (d *Folder) name(f *Finding) {
	key := corpusdir.Key(f.Original)
	taken := func(other *Finding) bool { return other.Name == f.Name }
	for n := 0; f.Name == "" || slices.ContainsFunc(d.Run.Findings, taken); n++ {
		f.Name = slug(f.Signature) + "-" + key[:6]
		if n > 0 {
			f.Name = fmt.Sprintf("%s-%d-%s", slug(f.Signature), n+1, key[:6])
		}
	}
}

// WriteMissing writes those files beside the findings that are missing.
func (d *Folder) WriteMissing() error {
	for _, f := range d.Run.Findings {
		if err := d.writeCopies(f, false); err != nil {
			return err
		}
	}
	return nil
}

// Drop removes a finding that another one now stands for.
func (d *Folder) Drop(f *Finding) error {
	d.Run.Findings = slices.DeleteFunc(d.Run.Findings, func(other *Finding) bool { return other == f })
	var errs []error
	for _, a := range append(d.copies(), Attachment{Suffix: recordExt}) {
		if err := os.Remove(d.join(findingsDir, f.Name+a.Suffix)); !errors.Is(err, fs.ErrNotExist) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (d *Folder) writeRecord(f *Finding) error {
	var history bytes.Buffer
	if err := f.History.Save(&history); err != nil {
		return fmt.Errorf("saving the history of %s: %w", f.Name, err)
	}
	r := record{Finding: f, ScenarioText: f.Scenario.String(), OriginalText: f.Original.String(), HistoryText: history.String()}
	return WriteFile(d.join(findingsDir, f.Name+recordExt), asJSON(r))
}

func (d *Folder) copies() []Attachment {
	return append([]Attachment{
		{corpusdir.Ext, func(w io.Writer, _ *Run, f *Finding) error { return asText(f.Scenario.String())(w) }},
		{originalExt, func(w io.Writer, _ *Run, f *Finding) error { return asText(f.Original.String())(w) }},
		{historyExt, func(w io.Writer, _ *Run, f *Finding) error { return f.History.Save(w) }},
	}, d.Attachments...)
}

func (d *Folder) writeCopies(f *Finding, overwrite bool) error {
	for _, a := range d.copies() {
		path := d.join(findingsDir, f.Name+a.Suffix)
		if err := save(path, overwrite, func(w io.Writer) error { return a.Write(w, d.Run, f) }); errors.Is(err, ErrNoAttachment) {
			_ = os.Remove(path) // an earlier form of the finding may have had one
		} else if err != nil {
			return err
		}
	}
	for i, v := range f.Variants {
		if err := save(d.join(variantsDir, fmt.Sprintf("%s-%d%s", f.Name, i+1, corpusdir.Ext)), overwrite, asText(v.Scenario)); err != nil {
			return err
		}
	}
	return nil
}

// save is WriteFile that makes the file's folder, and leaves a file that exists unless told to overwrite it.
func save(path string, overwrite bool, content func(io.Writer) error) error {
	if _, err := os.Stat(path); err == nil && !overwrite {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	return WriteFile(path, content)
}

// WriteFile replaces a file whole and syncs it. If it fails, the old one is as it was.
func WriteFile(path string, content func(io.Writer) error) error {
	var b bytes.Buffer
	if err := content(&b); err != nil {
		return fmt.Errorf("making %s: %w", path, err)
	}
	if err := maybe.WriteFile(path, b.Bytes(), 0o644); err != nil {
		// The cause alone, without the temporary file's name.
		return fmt.Errorf("writing %s: %w", path, cmp.Or(errors.Unwrap(err), err))
	}
	return nil
}

func asText(text string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	}
}

func asJSON(v any) func(io.Writer) error {
	return func(w io.Writer) error {
		enc := json.NewEncoder(w)
		enc.SetEscapeHTML(false)
		enc.SetIndent("", " ")
		return enc.Encode(v)
	}
}

// FindingsOf returns the folder of the findings in the run folder dir.
func FindingsOf(dir string) string { return filepath.Join(dir, findingsDir) }

// VariantsOf returns the folder of their variants.
func VariantsOf(dir string) string { return filepath.Join(dir, variantsDir) }

// NameOf returns the name of the finding that a file belongs to.
func NameOf(path string) string {
	name, _, _ := strings.Cut(filepath.Base(path), ".")
	return strings.TrimSuffix(name, "_test")
}
