package library

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/scriptparse"
)

// An input is the prefix, a volume's letter, the base's number, and the slots. Go's mutator strikes
// anywhere, so the last two are long: most mutations then spare the prefix, and change the base or one edit.
const (
	prefix      = "\xffDDLFUZZ"
	numberBytes = 32
	slots       = 8
	slotBytes   = 4

	// Length is that of a whole input. Bytes after it mean nothing, and missing ones count as zeros.
	Length = len(prefix) + 1 + numberBytes + slots*slotBytes

	// editOneIn slots holds an edit. Which do depends on the base, so edits do not pile up as a search goes from base to base.
	editOneIn = 4
)

// Input is what some bytes say. Equal ones mean the same scenario.
type Input struct {
	Base
	// Edits counts the first of edits that are in use.
	Edits int
	edits [slots]choices
}

// Read reports false if data is not in this dialect, or names a volume that this release lacks.
func Read(data []byte) (in Input, ok bool) {
	var whole [Length]byte
	copy(whole[:], data)
	rest, ok := bytes.CutPrefix(whole[:], []byte(prefix))
	if !ok || volumes[Volume(rest[0])] == nil {
		return in, false
	}
	in.Volume, rest = Volume(rest[0]), rest[1:]
	count := len(volumes[in.Volume]())
	for _, digit := range rest[:numberBytes] {
		in.Number = (in.Number<<8 + int(digit)) % count
	}
	for rest = rest[numberBytes:]; len(rest) > 0 && in.Number > 0; rest = rest[slotBytes:] {
		slot := binary.BigEndian.Uint32(rest)
		if c := choices(uint64(in.Number)<<32 | uint64(slot)); slot != 0 && c.below(editOneIn) == 0 {
			in.edits[in.Edits] = c
			in.Edits++
		}
	}
	return in, true
}

// Bytes returns an input that means b with no edit.
func (b Base) Bytes() []byte {
	data := make([]byte, Length)
	copy(data, prefix)
	data[len(prefix)] = byte(b.Volume)
	binary.BigEndian.PutUint32(data[len(prefix)+1+numberBytes-4:], uint32(b.Number)) //nolint:gosec // a volume has a few thousand
	return data
}

// Start returns an input from which to search: the empty scenario, with every slot in use for the bases that its mutants name.
func Start() []byte {
	data := Base{Volume: Latest}.Bytes()
	for i := Length - slots*slotBytes; i < Length; i++ {
		data[i] = byte(i)
	}
	return data
}

// Text returns the scenario's lines. They depend on neither the parser nor the generators.
func (in Input) Text() string {
	d := newDraft(in.entry().text)
	for _, c := range in.edits[:in.Edits] {
		d.edit(c)
	}
	return d.text()
}

// Script returns the scenario. Its operations have no line numbers, since no file holds them.
func (in Input) Script() (*script.Script, error) {
	text := in.Text()
	if strings.TrimSpace(text) == "" {
		return &script.Script{}, nil
	}
	s, err := scriptparse.File(fmt.Sprintf("base %c%d", in.Volume, in.Number), []byte(text))
	if err != nil {
		return nil, fmt.Errorf("a bug in ddlfuzz, please report it: a fuzz input does not parse: %w", err)
	}
	for i := range s.Ops {
		s.Ops[i].Line = 0
	}
	return &script.Script{Ops: s.Ops}, nil
}
