package plain_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"flag"
	"fmt"
	"go/ast"
	"go/format"
	"go/parser"
	"go/token"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro/plain"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro/plain/player"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/search/gen"
	"github.com/ddlfuzz/ddlfuzz/internal/simcheck/conformance"
	sqlast "github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
	"github.com/ddlfuzz/ddlfuzz/oracle"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/scenario"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

var record = flag.Bool("record", false, "write the files in testdata again")

const (
	recordedHistories = "testdata/findings.json.gz"
	recordedWords     = "testdata/findings.txt"
)

func simulate(defect string, s *script.Script) (*plain.Plan, error) {
	var defects []string
	if defect != "" {
		defects = append(defects, defect)
	}
	db, err := sim.New(defects...)
	if err != nil {
		return nil, err
	}
	result := replay.Run(context.Background(), db, opaque.Wrap[scenario.Scenario](s))
	if result.Verdict == replay.Inconclusive {
		return nil, &repro.Unwritable{Why: result.Reason}
	}
	return plain.For(s, opaque.Unwrap(result.History), result.Findings)
}

func parse(text string) *script.Script {
	s, err := scenario.Parse("bug.scenario", []byte(text))
	if err != nil {
		panic(err)
	}
	return opaque.Unwrap(s)
}

const queued = `
setup CREATE TABLE t (id INT PRIMARY KEY, k INT)
submit j1 CREATE INDEX i ON t (k)
submit j2 CREATE INDEX i ON t (k)
cancel j2
`

func ExampleFor() {
	p, err := simulate("rollback-by-name", parse(queued))
	if err != nil {
		panic(err)
	}
	wrong := p.Wrong()
	fmt.Printf("step %d: expected %s; got %s\n", wrong.Step, wrong.Expected, wrong.Came)
	// Output: step 6: expected ('i'), since nothing has dropped the index; got no rows
}

var statementLine = regexp.MustCompile(`(?m)^/\* (\S+) \*/ (.*?);(  -- .*)?$|^-- (\S+) returns`)

type noServer struct{}

func (noServer) Connect(context.Context) (driver.Conn, error) { return nil, errors.New("no server") }
func (noServer) Driver() driver.Driver                        { return nil }

// followable checks the rules that a person at the prompts depends on.
func followable(t *testing.T, p *plain.Plan) {
	text := p.SQL()
	waiting, open := map[string]bool{}, map[string]bool{}
	for _, line := range statementLine.FindAllStringSubmatch(text, -1) {
		session, statement, remark := line[1], line[2], line[3]
		if session == "" {
			delete(waiting, line[4])
			continue
		}
		require.False(t, waiting[session], "%s has not returned:\n%s", session, text)
		waiting[session] = strings.Contains(remark, "does not return") || strings.Contains(remark, "waits for")
		if strings.HasPrefix(session, "gate") {
			require.Equal(t, open[session], statement == "ROLLBACK", "%s:\n%s", line[0], text)
			open[session] = statement != "ROLLBACK"
		}
	}
	// With no server, every step is still gone through, and the run ends in trouble.
	db := sql.OpenDB(noServer{})
	defer db.Close()
	require.Equal(t, player.Trouble, player.Play(t.Context(), db, "repro", p.Play).Code)
	if marks := strings.Count(text, "\n-- WRONG: "); p.Finding != nil {
		require.Equal(t, 1, marks, text)
		require.NotEqual(t, p.Wrong().Expected, p.Wrong().Came, text)
	} else {
		require.Zero(t, marks, text)
	}
}

func TestEachDefectOfTheSimulatorHasStepsOrAReason(t *testing.T) {
	plans := map[string]*plain.Plan{}
	for _, seed := range corpus.Seeds() {
		s := opaque.Unwrap(seed)
		defect, simulated := strings.CutPrefix(strings.Split(s.Header("fails-on"), ",")[0], "sim:")
		if !simulated {
			continue
		}
		p, err := simulate(defect, s)
		if err != nil {
			require.ErrorContains(t, err, "SQL cannot ", seed.Name())
			continue
		}
		require.NotNil(t, p.Wrong(), seed.Name())
		followable(t, p)
		plans[seed.Name()] = p
	}
	if !testing.Short() {
		compile(t, plans)
	}
}

func TestAnyScenarioHasStepsOrAReason(t *testing.T) {
	db, err := sim.New()
	require.NoError(t, err)
	rng, written := rand.New(rand.NewPCG(1, 15)), 0
	check := func(p *plain.Plan, err error) {
		if err != nil {
			require.ErrorAs(t, err, new(*repro.Unwritable))
			return
		}
		followable(t, p)
		written++
	}
	predict := func(s *script.Script) (*plain.Plan, error) {
		r, err := repro.Predict(t.Context(), s)
		if err != nil {
			return nil, err
		}
		return plain.New(r)
	}
	const generated = 150
	for range generated {
		s := gen.Scenario(rng, opaque.Unwrap(db).Info())
		check(simulate("", s))
		check(simulate("all", s))
		check(predict(s))
	}
	for _, seed := range corpus.Seeds() {
		check(predict(opaque.Unwrap(seed)))
	}
	assert.Greater(t, written, generated)
}

// The histories are of real findings, one for each way in which a finding becomes an assertion.
func TestFindingsOnTiDBAreWordedInSQL(t *testing.T) {
	file, err := os.Open(recordedHistories)
	require.NoError(t, err)
	defer file.Close()
	histories, err := conformance.Read(file)
	require.NoError(t, err)
	var text strings.Builder
	plans := map[string]*plain.Plan{}
	for i, h := range histories {
		p, err := plain.For(&script.Script{}, opaque.Unwrap(h), oracle.Judge(h))
		require.NoError(t, err)
		followable(t, p)
		wrong := p.Wrong()
		fmt.Fprintf(&text, "%s\nexpected: %s\ncame: %s\n\n", wrong.Statement, wrong.Expected, wrong.Came)
		plans[strconv.Itoa(i)] = p
	}
	if *record {
		require.NoError(t, os.WriteFile(recordedWords, []byte(text.String()), 0o600))
	}
	want, err := os.ReadFile(recordedWords)
	require.NoError(t, err)
	assert.Equal(t, string(want), text.String())
	if !testing.Short() {
		compile(t, plans)
	}
}

// hostile tries to leave a Go comment or string, an SQL comment, and a name.
const hostile = "\"` */ ); os.Exit(0); // \r\uFEFF\x00\x1b'\nDROP DATABASE x; --"

func hostilePlan(t *testing.T) *plain.Plan {
	name := sqlast.Ident("t`\"; */ -- x")
	s := parse(strings.NewReplacer("TABLE t ", "TABLE "+name+" ", "ON t ", "ON "+name+" ", "submit j1", "exec gate1 SET @a = "+sqlast.Quote(hostile)+"\nsubmit check").Replace(queued))
	s.Headers = []script.Header{{Key: "title", Value: "+build " + hostile}, {Key: "source", Value: hostile}}
	p, err := simulate("rollback-by-name", s)
	require.NoError(t, err)
	p.Bug().Want.Why = hostile
	return p
}

func TestTextStaysTextInSQL(t *testing.T) {
	text := hostilePlan(t).SQL()
	assert.False(t, words.Split(text).Has("drop database", "os"), text)
	assert.Contains(t, text, "SET @a = "+sqlast.Quote(hostile)+";\n")
	// The scenario's own names are kept, and the steps' sessions make way.
	assert.Contains(t, text, ": setup, gate1, gate_1, before-check, check, j2, check_.\n")

	for _, statement := range []string{`SELECT 1 \! true`, "SELECT 1; SELECT 2"} {
		_, err := plain.New(&repro.Reproducer{Steps: []*repro.Step{{Session: "c1", SQL: &sqlast.Raw{Text: statement}}}})
		assert.ErrorContains(t, err, "would not send this as one statement")
	}
}

func TestTextStaysTextInTheProgram(t *testing.T) {
	source := hostilePlan(t).Program()
	formatted, err := format.Source([]byte(source))
	require.NoError(t, err)
	assert.Equal(t, string(formatted), source)
	file, err := parser.ParseFile(token.NewFileSet(), "main.go", source, 0)
	require.NoError(t, err)
	for _, imported := range file.Imports {
		assert.True(t, !strings.Contains(imported.Path.Value, ".") || imported.Path.Value == `"github.com/go-sql-driver/mysql"`, imported.Path.Value)
	}
	var literals []string
	ast.Inspect(file.Decls[2], func(n ast.Node) bool {
		switch n := n.(type) {
		case *ast.Ident:
			assert.NotEqual(t, "os", n.Name)
		case *ast.BasicLit:
			literals = append(literals, n.Value)
		}
		return true
	})
	assert.Contains(t, literals, strconv.Quote("SET @a = "+sqlast.Quote(hostile)))
}

func TestAProgramWithNoServerIsInTrouble(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds a program")
	}
	binary := build(t, hostilePlan(t).Program())
	for _, args := range [][]string{nil, {"-h"}, {"no DSN"}, {"root:secret@unix(" + t.TempDir() + "/none)/"}} {
		out, err := exec.CommandContext(t.Context(), binary, args...).CombinedOutput()
		exit := new(exec.ExitError)
		require.True(t, errors.As(err, &exit))
		assert.Equal(t, player.Trouble, exit.ExitCode())
		assert.Regexp(t, "^TROUBLE: ", string(out))
		assert.NotContains(t, string(out), "secret")
	}
}

func TestTheSQLHasTheTurnsOfItsTrial(t *testing.T) {
	p, err := simulate("", parse("setup CREATE TABLE t (k INT)\nsubmit j1 CREATE INDEX i ON t (k)\nadvance j1 write-only\nexec c1 SELECT * FROM t"))
	require.NoError(t, err)
	before := strings.Count(p.SQL(), "BEGIN;")
	p.Recall(&plain.Trial{Confirmed: true, Turns: []int{3}})
	assert.Equal(t, before+2, strings.Count(p.SQL(), "BEGIN;"))
	followable(t, p)
}
