package codec

import (
	"hash/fnv"

	headers "github.com/AdaLogics/go-fuzz-headers"
)

const (
	// opener is the bit that opens a record. No argument has it, so an edit
	// never shifts the meaning of the records that follow.
	opener = 0x80
	// maxRecords and maxArguments bound what is read. The rest means nothing.
	maxRecords   = 40
	maxArguments = 64
)

// record is an opcode, from 0 to 127, and its arguments, in the same range.
type record struct {
	opcode    byte
	arguments []byte
}

// split cuts data into records. The first byte opens one even without the high bit.
func split(data []byte) []record {
	var records []record
	in := headers.NewConsumer(data)
	for {
		b, err := in.GetByte()
		opens := b&opener != 0 || records == nil
		if err != nil || opens && len(records) == maxRecords {
			return records
		}
		if opens {
			records = append(records, record{opcode: b &^ opener})
		} else if last := &records[len(records)-1]; len(last.arguments) < maxArguments {
			last.arguments = append(last.arguments, b)
		}
	}
}

func (r record) appendTo(data []byte) []byte {
	return append(append(data, r.opcode|opener), r.arguments...)
}

// choices turns a record's arguments into decisions, one byte for each. A builder
// makes each decision whether or not it uses the result, so a byte keeps its role
// when its neighbours change.
type choices struct {
	arguments []byte
	next      int
	// hash supplies the arguments that a short record lacks.
	hash uint64
	// An opcode is the ordinal-th of the share that its kind has.
	ordinal, share int
	// observe tells the encoder what the byte at a position chooses among.
	observe func(position int, weights []int)
}

func newChoices(r record, ordinal, share int) choices {
	h := fnv.New64a()
	h.Write(r.appendTo(nil))
	return choices{arguments: r.arguments, hash: h.Sum64(), ordinal: ordinal, share: share}
}

// pick returns the position of one of weights, each as often as its weight. Their sum is at most 128.
func (c *choices) pick(weights ...int) int {
	total := 0
	for _, w := range weights {
		total += w
	}
	var n int
	switch {
	case c.next < len(c.arguments):
		n = int(c.arguments[c.next]) % total
	case c.next == 0:
		// Half of all random records are a bare opcode, so these spread evenly over the
		// first decision, but for its last eighth, where the rare choices are.
		n = (2*c.ordinal + 1) * total * 7 / (16 * c.share)
	case len(c.arguments) == 0:
		// And they keep to the likelier choices, by drawing twice.
		first, second := int(splitMix(c.hash, c.next)%uint64(total)), int(splitMix(^c.hash, c.next)%uint64(total))
		if n = first; weights[weightAt(weights, second)] > weights[weightAt(weights, first)] {
			n = second
		}
	default:
		n = int(splitMix(c.hash, c.next) % uint64(total))
	}
	if c.observe != nil {
		c.observe(c.next, append([]int(nil), weights...))
	}
	c.next++
	return weightAt(weights, n)
}

// weightAt returns the position of the weight that covers n, when they are laid end to end.
func weightAt(weights []int, n int) int {
	i := 0
	for ; n >= weights[i]; i++ {
		n -= weights[i]
	}
	return i
}

// oneIn is true once in n times, and false for a zero byte.
func (c *choices) oneIn(n int) bool { return c.pick(n-1, 1) == 1 }

// splitMix returns the i-th output of SplitMix64 from that seed. It is written
// out because no library promises the same numbers for ever.
func splitMix(seed uint64, i int) uint64 {
	z := seed + uint64(i)*0x9e3779b97f4a7c15
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}
