package words

import "slices"

// Cut parts l before each word that is outside all brackets, and for whose place starts is true. No part is empty.
func (l List) Cut(starts func(at int) bool) (parts []List) {
	depth, from := 0, 0
	for i, w := range l {
		if depth == 0 && i > 0 && starts(i) {
			parts, from = append(parts, l[from:i]), i
		}
		depth += w.nesting()
	}
	if len(l) == 0 {
		return nil
	}
	return append(parts, l[from:])
}

// Between returns what stands between the separators that are outside all brackets. An item may be empty.
func (l List) Between(separator string) (items []List) {
	depth, from := 0, 0
	for i, w := range l {
		if depth += w.nesting(); depth == 0 && w.Is(separator) {
			items, from = append(items, l[from:i]), i+1
		}
	}
	return append(items, l[from:])
}

// Around returns what stands before the first pair of brackets, inside it and after it. With no pair, all of l is before.
func (l List) Around() (before, inside, after List) {
	open := slices.IndexFunc(l, func(w Word) bool { return w.Is("(") })
	for i, depth := open, 0; i >= 0 && i < len(l); i++ {
		if depth += l[i].nesting(); depth == 0 {
			return l[:open], l[open+1 : i], l[i+1:]
		}
	}
	return l, nil, nil
}

// Skip returns l without its first n words.
func (l List) Skip(n int) List { return l[min(n, len(l)):] }

func (w Word) nesting() int {
	switch {
	case w.Is("("):
		return 1
	case w.Is(")"):
		return -1
	}
	return 0
}
