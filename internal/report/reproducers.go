package report

import (
	"io"

	"github.com/ddlfuzz/ddlfuzz/internal/campaign/rundir"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro/plain"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
)

// The endings of the reproducers' files. A ticket takes a .txt file, and Go does not mix it up with the tests beside it.
const (
	SQLSuffix     = ".sql"
	ProgramSuffix = ".go.txt"
)

// Attachments returns the files that are kept beside each finding of a run folder.
func Attachments() []rundir.Attachment {
	return append([]rundir.Attachment{{Suffix: ".md", Write: Markdown}, {Suffix: "_test.go", Write: GoTest}}, Reproducers()...)
}

// Reproducers returns those of them that need no ddlfuzz.
func Reproducers() []rundir.Attachment {
	return []rundir.Attachment{{Suffix: SQLSuffix, Write: SQL}, {Suffix: ProgramSuffix, Write: Program}, {Suffix: TestkitSuffix, Write: Testkit}}
}

// SQL writes a finding on TiDB as numbered steps.
func SQL(w io.Writer, _ *rundir.Run, f *rundir.Finding) error {
	return reproducer(w, f, (*plain.Plan).SQL)
}

// Program writes the same steps as a Go program.
func Program(w io.Writer, _ *rundir.Run, f *rundir.Finding) error {
	if p, err := f.Plan(); err == nil && p.ByHand() {
		return rundir.ErrNoAttachment
	}
	return reproducer(w, f, (*plain.Plan).Program)
}

func reproducer(w io.Writer, f *rundir.Finding, form func(*plain.Plan) string) error {
	if !repro.IsTiDB(opaque.Unwrap(f.History).Engine) {
		return rundir.ErrNoAttachment
	}
	p, err := f.Plan()
	if err != nil {
		return rundir.ErrNoAttachment // the bug report says why
	}
	_, err = io.WriteString(w, form(p))
	return err
}
