package known

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/oracle"
)

const sample = `#! format: 1
# Mine.
signature: index-vanished: index is gone
needs: cancel, add-index
without: kill
link: https://example.com/1#note
title: A cancel: it drops the index
`

var sampleEntry = Entry{
	Signature: "index-vanished: index is gone",
	Needs:     feature.Of(feature.Cancel, feature.AddIndex),
	Without:   feature.Of(feature.Kill),
	Link:      "https://example.com/1#note",
	Title:     "A cancel: it drops the index",
}

func indexBuild(faults ...script.Verb) *script.Script {
	s := &script.Script{Ops: []script.Op{
		{Verb: script.Submit, Job: "j1", SQL: &ast.AlterTable{Table: "t", Changes: []ast.Change{ast.AddIndex{}}}},
		{Verb: script.Exec, Client: "c1", SQL: &ast.Delete{Table: "t"}},
	}}
	for _, verb := range faults {
		s.Ops = append(s.Ops, script.Op{Verb: verb, Job: "j1"})
	}
	return s
}

func TestParseAsPeopleTypeIt(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"plain":          sample,
		"crlf":           strings.ReplaceAll(sample, "\n", "\r\n"),
		"cr":             strings.ReplaceAll(sample, "\n", "\r"),
		"bom":            "\ufeff" + sample,
		"utf-16":         utf16,
		"tabs":           strings.ReplaceAll(sample, " ", "\t"),
		"indented":       strings.ReplaceAll(sample, "\n", "  \n\n   "),
		"no end of line": strings.TrimSpace(sample),
		"no header":      strings.TrimPrefix(sample, "#! format: 1\n"),
		"loose features": strings.Replace(sample, "needs: cancel, add-index", "Needs : CANCEL add_index; # why", 1),
		"as a list":      strings.Replace(sample, "cancel, add-index", `["cancel", "add-index"] // why`, 1),
		"noted header":   strings.Replace(sample, "format: 1", "format: 1; # why", 1),
		"from json":      strings.Replace(sample, sampleEntry.Signature, `"`+sampleEntry.Signature+`"`, 1),
	} {
		list, err := Parse("a.known", []byte(text))
		require.NoError(t, err, name)
		assert.Equal(t, List{sampleEntry}, list, name)
	}
}

func TestParseErrorsNameTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"#! format: 3":                          "a.known:1: this list has format 3, and this ddlfuzz reads up to 2; upgrade",
		"#! format: new":                        "a.known:1: the format must be a number",
		"\nneeds: cancel":                       `a.known:2: "needs" comes before the first "signature:"`,
		"signatur: x":                           `a.known:1: unknown key "signatur"; did you mean "signature"?`,
		"crash: the server died":                `a.known:1: this looks like a signature`,
		"just words":                            `a.known:1: expected "key: value"`,
		"signature: *":                          "a.known:1: the signature is empty",
		"signature: crash: x\nneeds: cancle":    `a.known:2: unknown feature "cancle"; did you mean "cancel"?`,
		"signature: crash: x\nlink: a\nlink: b": `a.known:3: a second "link"`,
		"signature: crash: x\nneeds: kill\nwithout: kill": `a.known:3: kill is in both`,
	} {
		_, err := Parse("a.known", []byte(text))
		assert.ErrorContains(t, err, want)
	}
}

func TestASignatureAsPeopleTypeIt(t *testing.T) {
	const clean = "index-mismatch: the server's own check gives error 8223"
	typed := []string{
		strings.Replace(clean, ": ", ":", 1), strings.Replace(clean, ": ", " : ", 1), strings.Replace(clean, "'", "’", 1),
		strings.Replace(clean, "-", "_", 1), strings.Replace(clean, "index-", "Index ", 1), `"` + strings.Replace(clean, "'", `\u0027`, 1) + `"`,
	}
	for _, quoted := range []string{"%s", `"%s"`, "'%s'", "`%s`", "“%s”", "‘%s’"} {
		for _, end := range []string{"", ";", " ;", ",", ".", " # it's #1", "# why", " -- why", " - why", " // why", " /* why */", "; # why", " ; why"} {
			typed = append(typed, fmt.Sprintf(quoted, clean)+end)
		}
	}
	for _, signature := range typed {
		list, err := Parse("a.known", []byte("signature: "+signature))
		require.NoError(t, err, signature)
		assert.Equal(t, List{{Signature: clean}}, list, signature)
	}
}

func TestASignatureThatCanMatchIsKept(t *testing.T) {
	for _, signature := range []string{
		"crash: panic in planner/core.(*PlanBuilder).build[...]", "crash: panic in planner/*", "crash: * in core.*", "crash*", "crash:* panic",
		"*gives error 8141*", "wrong-*: read *", "unexpected-error: write gives error 1105 ()", "unexpected-error: * (index out of range)*",
	} {
		list, err := Parse("a.known", []byte("signature: "+signature))
		require.NoError(t, err, signature)
		assert.Equal(t, List{{Signature: signature}}, list)
	}
}

// The oracle exports no list of its kinds, so checkWildKind has its own.
func TestEveryKindOfTheOracleMayEndInAWildcard(t *testing.T) {
	source, err := os.ReadFile("../../../oracle/finding.go")
	require.NoError(t, err)
	kinds := regexp.MustCompile(`Kind = "(.+)"`).FindAllStringSubmatch(string(source), -1)
	require.NotEmpty(t, kinds)
	for _, kind := range kinds {
		assert.NoError(t, checkWildKind(kind[1]+"*"), "list the kind in checkWildKind")
	}
}

func TestASignatureThatCannotMatchNamesItsLine(t *testing.T) {
	for signature, want := range map[string]string{
		"index-vanishd: index is gone":          `"index-vanishd" is no kind; did you mean "index-vanished"?`,
		"wrong-row: *":                          `did you mean "wrong-rows"?`,
		"crahs*":                                `did you mean "crash"?`,
		"index is gone after add-index":         "is no kind; use one of index-mismatch, ",
		"finding: crash: panic":                 `"finding" is no kind`,
		"crash":                                 `write "crash: *"`,
		"wrong-rows: read has ...":              "write * for any text",
		"wrong-rows: read has…":                 "no signature has '…'",
		"wrong-rows: read .*":                   "no signature has '.'",
		"wrong-rows: read lacks rows (is rare)": "no signature has '('",
		`wrong-rows: "read lacks rows"`:         `no signature has '"'`,
		"crash: panic\x1b[0m":                   "colour code",
		"# to do":                               "the signature is empty",
	} {
		_, err := Parse("a.known", []byte("\nsignature: "+signature))
		require.ErrorContains(t, err, "a.known:2: ", signature)
		assert.ErrorContains(t, err, want)
	}
}

func TestMatch(t *testing.T) {
	list := List([]Entry{sampleEntry})
	gone := oracle.Finding{Signature: sampleEntry.Signature}
	for _, c := range []struct {
		name       string
		finding    oracle.Finding
		s          *script.Script
		match, may bool
	}{
		{"the bug", gone, indexBuild(script.Cancel), true, true},
		{"a variant", gone, indexBuild(script.Cancel, script.Pause), true, true},
		{"a needed feature is missing", gone, indexBuild(script.Pause), false, false},
		{"minimizing might remove the kill", gone, indexBuild(script.Cancel, script.Kill), false, true},
		{"a longer signature", oracle.Finding{Signature: gone.Signature + " again"}, indexBuild(script.Cancel), false, false},
	} {
		_, match := list.Match(c.finding, c.s)
		_, may := list.MayMatch(c.finding, c.s)
		assert.Equal(t, [2]bool{c.match, c.may}, [2]bool{match, may}, c.name)
	}
	_, match := (List)(nil).Match(gone, indexBuild())
	assert.False(t, match)
}

func TestWildcards(t *testing.T) {
	for pattern, want := range map[string]bool{
		"crash: *": true, "*panic*": true, "crash*in*[x]": true, "CRASH: panic in a/b[x]": true,
		"crash": false, "*panic": false, "crash*b*a*": false, "crash: panic in a/b[x]*]": false,
	} {
		assert.Equal(t, want, matches(pattern, "crash: panic in a/b[x]"), pattern)
	}
}

func TestLoad(t *testing.T) {
	dir := t.TempDir()
	plain, comma := filepath.Join(dir, "a.known"), filepath.Join(dir, "a,b.known")
	require.NoError(t, os.WriteFile(plain, []byte(sample), 0o644))
	require.NoError(t, os.WriteFile(comma, []byte(sample), 0o644))
	builtIn, err := Load("tidb")
	require.NoError(t, err)
	for _, e := range builtIn {
		assert.NotEmpty(t, e.Title, e.Signature)
	}
	for spec, want := range map[string]int{"": 0, comma: 1, plain + ", tidb," + plain: len(builtIn) + 2} {
		list, err := Load(spec)
		require.NoError(t, err)
		assert.Len(t, list, want, spec)
	}
	_, err = Load("tidb," + filepath.Join(dir, "missing"))
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestAppendKeepsWhatIsThere(t *testing.T) {
	dir := t.TempDir()
	path, link := filepath.Join(dir, "a.known"), filepath.Join(dir, "link")
	before := strings.ReplaceAll(sample, "\n", "\r\n") + "# no end of line"
	require.NoError(t, os.WriteFile(path, []byte(before), 0o600))
	require.NoError(t, os.Symlink(path, link))

	record := func(name string) Entry {
		return Entry{Signature: "crash: died", Bug: &Bug{Name: name, Title: "Two\nlines"}}
	}
	added, err := Append(link, List{record("a"), record("again")})
	require.NoError(t, err)
	assert.Equal(t, 1, added)
	after, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, before+"\r\n\r\n#! format: 2\r\n\r\nbug: a\r\ntitle: Two lines\r\nsignature: crash: died\r\n", string(after))
	info, err := os.Stat(path)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

func TestAppendRefusals(t *testing.T) {
	path := filepath.Join(t.TempDir(), "notes.txt")
	_, err := Append(path, List{{Bug: &Bug{Name: "no signature"}}})
	require.ErrorContains(t, err, "cannot add")
	assert.NoFileExists(t, path)

	require.NoError(t, os.WriteFile(path, []byte("my notes"), 0o644))
	_, err = Append(path, parsed(t, sampleRecord))
	require.ErrorContains(t, err, "notes.txt:1:")
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	assert.Equal(t, "my notes", string(data))

	_, err = Append("tidb", parsed(t, sampleRecord))
	assert.ErrorContains(t, err, "built into ddlfuzz")
}

func TestAppendFromManyWriters(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a.known")
	var writers sync.WaitGroup
	for i := range 8 {
		writers.Go(func() {
			_, err := Append(path, List{{Signature: fmt.Sprint("crash: ", i), Bug: &Bug{Name: "a"}}})
			assert.NoError(t, err)
		})
	}
	writers.Wait()
	list, err := Load(path)
	require.NoError(t, err)
	assert.Len(t, list, 8)
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(sample))
	f.Add([]byte(sampleRecord))
	f.Add([]byte("\xff\xfes\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		list, err := Parse("input", data)
		if err != nil {
			require.Regexp(t, `^input:\d+: `, err.Error())
		}
		for _, b := range list.Bugs() {
			again, err := Parse("record", []byte(list.Record(b)))
			require.NoError(t, err)
			require.Len(t, again, len(list.of(b)))
		}
		for _, e := range list {
			e.Bug = nil
			again, err := Parse("entry", []byte(e.String()))
			require.NoError(t, err)
			require.Equal(t, List{e}, again)
		}
	})
}

func ExampleEntry_String() {
	fmt.Print(Entry{Signature: "index-vanished: index is gone", Needs: Features(indexBuild(script.Cancel)), Title: "Index i is gone"})
	// Output:
	// signature: index-vanished: index is gone
	// needs: cancel, add-index
	// title: Index i is gone
}

func TestAnOlderListMatchesAFindingAboutRawSQL(t *testing.T) {
	s := &script.Script{Ops: []script.Op{
		{Verb: script.Submit, Job: "j", SQL: &ast.Raw{Text: "ALTER TABLE t ADD INDEX i (k) COMMENT 'x'"}},
		{Verb: script.Exec, Client: "c", SQL: &ast.Raw{Text: "DELETE FROM t LIMIT 1"}},
	}}
	for _, c := range []struct {
		now, listed string
		match       bool
	}{
		{"add-index gives error 8141", "statement gives error 8141 during raw-sql", true},
		{"write gives error 8141 during add-index", "statement gives error 8141", true},
		{"write gives error 8141 during add-index", "write gives error 8141", true},
		{"read gives error 8141 during add-index", "statement gives error 8141", false},
		{"write gives error 8141 during add-index", "statement gives error 8133", false},
	} {
		_, match := List{{Signature: "unexpected-error: " + c.listed}}.Match(oracle.Finding{Signature: "unexpected-error: " + c.now}, s)
		assert.Equal(t, c.match, match, c)
	}
}
