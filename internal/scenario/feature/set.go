package feature

import (
	"encoding/json"
	"strings"
)

// Set is a set of features. It is comparable, and the zero value is empty.
type Set [2]uint64

// Of returns the set of the given features.
func Of(features ...Feature) Set { return Set{}.With(features...) }

// All returns the set of every feature.
func All() Set { return span(0, count-1) }

func span(first, last Feature) Set {
	var s Set
	for f := first; f <= last; f++ {
		s = s.With(f)
	}
	return s
}

// With returns s and the given features.
func (s Set) With(features ...Feature) Set {
	for _, f := range features {
		s[f/64] |= 1 << (f % 64)
	}
	return s
}

// Without returns s less the given features.
func (s Set) Without(features ...Feature) Set { return s.Minus(Of(features...)) }

// Has reports whether f is in s.
func (s Set) Has(f Feature) bool { return s[f/64]&(1<<(f%64)) != 0 }

// Union returns what is in s or in t.
func (s Set) Union(t Set) Set { return Set{s[0] | t[0], s[1] | t[1]} }

// Intersect returns what is in both s and t.
func (s Set) Intersect(t Set) Set { return Set{s[0] & t[0], s[1] & t[1]} }

// Minus returns what is in s and not in t.
func (s Set) Minus(t Set) Set { return Set{s[0] &^ t[0], s[1] &^ t[1]} }

// Covers reports whether all of t is in s.
func (s Set) Covers(t Set) bool { return t.Minus(s).Empty() }

// Empty reports whether s has no feature.
func (s Set) Empty() bool { return s == Set{} }

// List returns the features of s in the order of their declaration.
func (s Set) List() []Feature {
	list := []Feature{}
	for f := range count {
		if s.Has(f) {
			list = append(list, f)
		}
	}
	return list
}

func (s Set) String() string {
	var words []string
	for _, f := range s.List() {
		words = append(words, f.String())
	}
	return strings.Join(words, ", ")
}

// MarshalJSON writes the set as a list of names.
func (s Set) MarshalJSON() ([]byte, error) { return json.Marshal(s.List()) }

// UnmarshalJSON reads a list of names.
func (s *Set) UnmarshalJSON(data []byte) error {
	var list []Feature
	if err := json.Unmarshal(data, &list); err != nil {
		return err
	}
	*s = Of(list...)
	return nil
}
