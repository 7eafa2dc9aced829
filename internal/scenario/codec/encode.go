package codec

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/sql/ast"
)

// Encode returns the input whose scenario comes nearest to s. It keeps the order of
// operations and which names and values are equal, not the names and values
// themselves. What the format cannot say is approximated or left out.
//
// It searches the decoder's own choices, so the format has one definition. Unlike
// Decode, it is free to improve.
func Encode(s *script.Script) []byte {
	plan := translate(s)
	e := encoder{symbols: map[string]rune{}}
	var records []record
	for _, t := range plan.tables {
		records = append(records, e.table(t))
	}
	d := newDecoder(records)
	for _, op := range plan.ops {
		if r, ok := e.operation(d, op); ok {
			records = append(records, r)
			d.add(r)
		}
	}
	var data []byte
	for _, r := range records {
		data = r.appendTo(data)
	}
	return data
}

type encoder struct {
	// symbols gives each word a rune, so that an edit distance counts words.
	symbols map[string]rune
}

func (e encoder) compact(words []string) string {
	var b strings.Builder
	for _, w := range words {
		if _, ok := e.symbols[w]; !ok {
			e.symbols[w] = rune(len(e.symbols)%0xd000 + 1)
		}
		b.WriteRune(e.symbols[w])
	}
	return b.String()
}

// distance counts the words that differ. It also rewards a longer common start,
// since the choices mostly come in the order of the text.
func (e encoder) distance(goal string, words []string) int {
	got, common := e.compact(words), 0
	for common < min(len(goal), len(got)) && goal[common] == got[common] {
		common++
	}
	return 4*levenshtein.ComputeDistance(goal, got) + len(goal) - common
}

func (e encoder) table(want wantedTable) record {
	goal := e.compact(want.words)
	r, _ := search(tableOpcode, 24, func(c choices) int {
		t := (&builder{choices: c}).newTable()
		return e.distance(goal, words(t.create())) + min(max(t.rows-want.rows, want.rows-t.rows), 3)
	})
	return r
}

// otherStatement outweighs any difference in words.
const otherStatement = 1 << 20

func (e encoder) operation(d *decoder, want wantedOp) (record, bool) {
	goal := e.compact(want.words)
	type candidate struct {
		record   record
		distance int
		measure  func(choices) int
	}
	var candidates []candidate
	opcode := byte(0)
	for _, k := range kinds {
		measure := func(c choices) int {
			op := k.operation(&builder{choices: c, decoder: d})
			if reflect.TypeOf(op.SQL) != reflect.TypeOf(want.SQL) {
				return otherStatement
			}
			return e.distance(goal, opWords(op, words(op.SQL)))
		}
		if k.verb == want.Verb && k.build != nil {
			r, n := search(opcode, 1, measure)
			if n == 0 {
				return r, true
			}
			candidates = append(candidates, candidate{r, n, measure})
		}
		opcode += byte(k.share)
	}
	if len(candidates) == 0 {
		return record{}, false
	}
	best := slices.MinFunc(candidates, func(a, b candidate) int { return a.distance - b.distance })
	r, n := search(best.record.opcode, 12, best.measure)
	return r, n < otherStatement
}

// search climbs from several starts, the first all zeros, and returns the nearest record.
func search(opcode byte, starts int, distance func(choices) int) (best record, least int) {
	least = math.MaxInt
	for start := 0; start < starts && least > 0; start++ {
		arguments := make([]byte, maxArguments)
		for i := 0; start > 0 && i < len(arguments); i++ {
			arguments[i] = byte(splitMix(uint64(start), i)) &^ opener
		}
		// The first argument often decides which others count, so they get their turn before it moves.
		if start > 0 {
			climb(arguments, 1, distance)
		}
		if used, n := climb(arguments, 0, distance); n < least {
			best, least = record{opcode, arguments[:used]}, n
		}
	}
	return best, least
}

// climb changes one argument at a time, from a position on, while that lowers the distance.
// It returns how many were read.
func climb(arguments []byte, from int, distance func(choices) int) (used, least int) {
	var options [maxArguments][]int
	listChoices := func() int {
		options, used = [maxArguments][]int{}, 0
		return distance(choices{arguments: arguments, observe: func(position int, weights []int) {
			options[position], used = weights, max(used, position+1)
		}})
	}
	least = listChoices()
	for improved := true; improved; {
		improved = false
		// Only the first argument can turn a statement into another sort.
		for position := from; position < used && least > 0 && (position == 0 || least < otherStatement); position++ {
			kept, first := arguments[position], 0
			for _, weight := range options[position] {
				arguments[position] = byte(first)
				if n := distance(choices{arguments: arguments}); n < least {
					least, kept, improved = n, byte(first), true
				}
				first += weight
			}
			arguments[position] = kept
			listChoices()
		}
	}
	return used, least
}

// words cuts a statement's text at spaces and punctuation, outside quotes.
func words(s ast.Statement) []string {
	switch s := s.(type) {
	case nil:
		return nil
	case *ast.Prepare:
		return append([]string{s.Name, strconv.FormatBool(s.Binary)}, words(s.Body)...)
	}
	quoted := false
	return strings.FieldsFunc(s.String(), func(r rune) bool {
		quoted = quoted != (r == '\'')
		return !quoted && strings.ContainsRune(" (),`", r)
	})
}

func opWords(op script.Op, sql []string) []string {
	return append([]string{op.Job, op.Client, op.Node.String(), op.Phase.String()}, sql...)
}
