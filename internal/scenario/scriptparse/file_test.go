package scriptparse_test

import (
	"encoding/binary"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/scriptparse"
)

const everything = `#! title: Every operation: once
#! format: 1
setup CREATE TABLE t (id INT PRIMARY KEY, s VARCHAR(9))
submit addIndex@n2 CREATE INDEX i ON t (s)
advance addIndex delete-only
step addIndex
exec c1@n3 INSERT INTO t VALUES (1, '# -- ;(')
expect ok
expect error 1062
expect blocked
exec c1@n3 SELECT * FROM t LIMIT 1
expect rows (1, 'a'), (-2.5, NULL)
expect rows
cancel addIndex
kill addIndex
pause addIndex
resume addIndex
flip-owner
hold addIndex
release addIndex
lag n2
sync n2
check
`

func canonical(t *testing.T, text string) string {
	t.Helper()
	s, err := scriptparse.File("f", []byte(text))
	require.NoError(t, err, text)
	return s.String()
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestTheWayAFileIsSavedChangesNothing(t *testing.T) {
	ways := map[string]func(string) string{
		"as it is":    func(s string) string { return s },
		"CRLF":        func(s string) string { return strings.ReplaceAll(s, "\n", "\r\n") },
		"CR":          func(s string) string { return strings.ReplaceAll(s, "\n", "\r") },
		"BOM":         func(s string) string { return "\uFEFF" + s },
		"UTF-16 LE":   func(s string) string { return inUTF16(s, binary.LittleEndian) },
		"UTF-16 BE":   func(s string) string { return inUTF16(s, binary.BigEndian) },
		"no last LF":  strings.TrimSpace,
		"indented":    func(s string) string { return "\t " + strings.ReplaceAll(s, "\n", "\n\t ") },
		"pasted":      func(s string) string { return "\u00a0" + strings.ReplaceAll(s, "\n", " \u200b\n\u00a0") },
		"commented":   func(s string) string { return strings.ReplaceAll(s, "\n", "\n\n    # it's (\n--no blank\n") },
		"interpreter": func(s string) string { return "#!/usr/bin/env ddlfuzz\n" + s },
	}
	for name, way := range ways {
		assert.Equal(t, everything, canonical(t, way(everything)), name)
		for _, seed := range corpus.Seeds() {
			assert.Equal(t, seed.String(), canonical(t, way(seed.String())), "%s: %s", seed.Name(), name)
		}
	}
}

const job = "submit j DROP TABLE t\n"

var typed = [][2]string{
	{"", ""},
	{job + "ADVANCE\tJ  Delete_Only ;\nadvance j before import--x\nFlip Owner\nflip_owner;\nLAG @N2 # x", job + "advance j delete-only\nadvance j before-import\nflip-owner\nflip-owner\nlag n2\n"},
	{"exec c\n  update t -- it's\n\n  --note\n\tset a = 1\ncheck", "exec c UPDATE t SET a = 1\ncheck\n"},
	{"setup create table t (\na int, # (\n--note\nb int\n)\n partition by hash (a)", "setup CREATE TABLE t (a INT, b INT) PARTITION BY HASH (a) PARTITIONS 1\n"},
	{"exec c insert t values ('a\n# b\n\n c')", `exec c INSERT INTO t VALUES ('a\n# b\n\n c')` + "\n"},
	{"  exec c insert t values ('a\r\n  # b\r\n\r\n   c')", `exec c INSERT INTO t VALUES ('a\n# b\n\n c')` + "\n"},
	{"/* two\nlines */\nexec c begin; -- done\n  exec c commit", "exec c BEGIN\nexec c COMMIT\n"},
	{job + "step j\n   step j", job + "step j\nstep j\n"},
	{"exec c select\n  step x\n  from t", "exec c select step x from t\n"},
	{"exec c select 1--/**/1", "exec c select 1- - 1\n"},
	{"exec c1 @ n2 begin\nexec C1 commit\nexec c2@n1 begin", "exec c1@n2 BEGIN\nexec c1@n2 COMMIT\nexec c2 BEGIN\n"},
	{"submit j@n2 drop table t\ncancel j@n2", "submit j@n2 DROP TABLE t\ncancel j\n"},
	{"submit drop drop table t\nexec update@n2 begin", "submit drop DROP TABLE t\nexec update@n2 BEGIN\n"},
	{"exec c begin\nsetup drop table t\nexpect ok\ncheck\nexpect ok", "setup DROP TABLE t\nexpect ok\nexec c BEGIN\ncheck\nexpect ok\n"},
	{"check\nEXPECT ROWS(1,\"a\"),\n  (2,null)\nexpect rows ()", "check\nexpect rows (1, 'a'), (2, NULL)\nexpect rows\n"},
	{"check\n#!Title:x\n#! own-key:\n#!!! not a header", "#! title: x\n#! own-key:\ncheck\n"},
}

func TestAsPeopleTypeIt(t *testing.T) {
	for _, c := range typed {
		assert.Equal(t, c[1], canonical(t, c[0]))
	}
}

var malformed = [][2]string{
	{"\n\nsubmti j DROP TABLE t", `f:3: unknown operation "submti"; did you mean "submit"?`},
	{"frobnicate", `f:1: unknown operation "frobnicate"; it is one of setup, submit`},
	{"exec c UPDATE t SET a = 1\nWHERE b = 2", `f:2: unknown operation "WHERE": SQL follows`},
	{job + "advance j backfil", `f:2: unknown phase "backfil"; did you mean "backfill"?`},
	{job + "advance j", "f:2: advance needs a job and a phase"},
	{job + "cancel", "f:2: cancel needs the name of a job"},
	{job + "step j 3", `f:2: unexpected "3" after "step j"`},
	{"submit job1 DROP TABLE t\ncancel jbo1", `f:2: unknown job "jbo1": nothing submits it; did you mean "job1"?`},
	{"cancel j\n" + job, "f:1: job j is used before its submit"},
	{job + job, "f:2: job j was already submitted on line 1"},
	{"exec c BEGIN\nexec c@n2 COMMIT", "f:2: client c is on n1 since line 1, and cannot move to n2"},
	{job + "step j@n2", "f:2: job j is on n1 since line 1"},
	{"exec c@n0 BEGIN", `f:1: unknown node "n0"`},
	{"lag", "f:1: lag needs a node"},
	{"exec SELECT * FROM t", "f:1: exec needs the name of a client first"},
	{"submit CREATE INDEX i ON t (a)", "f:1: submit needs the name of a job first"},
	{"exec c: BEGIN", `f:1: "c:" cannot name a client`},
	{"exec c\nBEGIN", "f:1: exec needs SQL"},
	{"exec c DROP TABLE t", `f:1: exec cannot run a schema change: use "submit JOB`},
	{"submit j DELETE FROM t", "f:1: submit takes a schema change, not DELETE"},
	{"submit j delete from t limit 1", "f:1: submit takes a schema change, not DELETE"},
	{"setup BEGIN", "f:1: this BEGIN acts on a client's connection"},
	{"exec c BEGIN; COMMIT", `f:1: "COMMIT" follows a ;`},
	{"exec c BEGIN\n  exec c COMMIT", "f:2: this exec is indented further than line 1"},
	{job + "\tadvance j done; # x", "f:2: this advance is indented further than line 1"},
	{"expect ok\nsetup DROP TABLE t", "f:1: expect states the result of the operation above it"},
	{"check\nexpect eror 1", `f:2: unknown result to expect "eror"; did you mean "error"?`},
	{"check\nexpect", "f:2: expect needs one of"},
	{"check\nexpect error dup", "f:2: expect error needs the error's number"},
	{"check\nexpect ok 1", `f:2: unexpected "1"`},
	{"check\nexpect rows 1, 2", "f:2: expect rows takes constants in brackets"},
	{"check\nexpect rows (1), (1, 2)", "f:2: expect rows has a row of 2 values after one of 1"},
	{"check\nexec c SELECT (1\ncheck\n", "f:2: a bracket opens here and is never closed"},
	{"exec c SELECT (1\ncheck;", "f:1: a bracket opens here and is not closed before the ; on line 2"},
	{"exec c SELECT\n 1)", "f:2: a bracket closes here that was never opened"},
	{"exec c SELECT 'a\nb', 'c\ncheck", "f:2: a quote (') opens here"},
	{"exec c SELECT 'a\nexec c SELECT 'b'\ncheck", "f:1: a quote (') opens here"},
	{"exec c SELECT 'a\nexec c SELECT b'\ncheck", "f:1: a quote (') opens here"},
	{"exec c SELECT `a\nb`", "f:1: a backquote opens here"},
	{"exec c SELECT /* 1", "f:1: a comment opens here"},
	{"#! format: 2\nteleport j", "f:1: the file is in format 2, and this release reads format 1: upgrade"},
	{"exec c '\n#! format: 2", "f:2: the file is in format 2"},
	{"#! format: new", `f:1: the format is a version such as 1, not "new"`},
	{"#! format 2", `f:1: a header is written "#! format: VALUE"`},
	{"check\n# caf\xe9", "f:2: the text is not valid UTF-8"},
	{"c\x00h\x00", "f:1: the line holds a NUL byte"},
	{"\x1b[32mcheck", "f:1: the line holds a terminal's colour code"},
	{"\xff\xfec", "f:1: the text is not valid UTF-8 or UTF-16"},
	{"\xff\xfe\n\x00#\x00\x00\xd8\n\x00", "f:2: the text is not valid UTF-8 or UTF-16"},
	{"setup CREATE TABLE t (a INT);\nPARTITION BY HASH (a)", `f:2: unknown operation "PARTITION": SQL follows`},
	{"setup CREATE TABLE t (a INT)\nsubmti j DROP TABLE t", `f:2: unknown operation "submti"`},
	{"exec c BEGIN\nENGINE=InnoDB", `f:2: unknown operation "ENGINE=InnoDB": SQL follows`},
	{"setup CREATE TABLE t (a INT) |\n+---+---+", `f:2: "+---+---+" is part of the frame of a pasted result`},
}

func TestErrorsNameTheLineAndTheCause(t *testing.T) {
	for _, c := range malformed {
		_, err := scriptparse.File("f", []byte(c[0]))
		assert.ErrorContains(t, err, c[1], c[0])
	}
}

func TestLimits(t *testing.T) {
	for refusal, c := range map[string]struct {
		limit int
		text  func(n int) string
	}{
		"f: the file is larger than the limit of 1 MiB":     {1 << 20, func(n int) string { return strings.Repeat("#", n) }},
		"f:10001: the file has more than the limit of 10,0": {10_000, func(n int) string { return strings.Repeat("check\n", n) }},
		"f:1: brackets are nested deeper than the limit of 64": {64, func(n int) string {
			return "exec c DELETE FROM t WHERE " + strings.Repeat("(", n) + "'((('" + strings.Repeat(")", n)
		}},
	} {
		canonical(t, c.text(c.limit))
		_, err := scriptparse.File("f", []byte(c.text(c.limit+1)))
		assert.ErrorContains(t, err, refusal)
	}
}

func TestOperationsKeepTheirLines(t *testing.T) {
	s, err := scriptparse.File("f", []byte("# x\nexec c SELECT 'a\nb'\n\nsetup DROP\n TABLE t\ncheck"))
	require.NoError(t, err)
	var lines []int
	for _, op := range s.Ops {
		lines = append(lines, op.Line)
	}
	assert.Equal(t, []int{5, 2, 7}, lines)
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(everything))
	for _, c := range append(typed, malformed...) {
		f.Add([]byte(c[0]))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		s, err := scriptparse.File("f", data)
		if err != nil {
			require.Regexp(t, `^f(:[1-9]\d*)?: \S`, err.Error())
			return
		}
		require.Equal(t, s.String(), canonical(t, s.String()))
		require.Equal(t, len(s.Headers)+len(s.Ops), strings.Count(s.String(), "\n"))
	})
}
