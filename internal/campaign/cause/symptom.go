package cause

import (
	"regexp"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/oracle"
)

// Symptom is a signature without the job that happened to be near, and without the age of an index.
type Symptom string

var (
	circumstance = regexp.MustCompile(` (?:during|after(?: failed| a step of)?) \S+$|\b(?:new|existing) `)
	errorPattern = regexp.MustCompile(`error \d+(?: \(.*\))?`)
	// These are the errors by which a server says that an index and its table differ.
	inconsistent = regexp.MustCompile(`error (?:8003|8021|813[34]|8141|8223)\b`)
	runtimeError = regexp.MustCompile(`\((?:index out of range|slice bounds|invalid memory|panic in)`)
)

// SymptomOf returns the symptom of a signature.
func SymptomOf(signature string) Symptom {
	if strings.HasPrefix(signature, string(oracle.Crash)) {
		return Symptom(signature)
	}
	return Symptom(circumstance.ReplaceAllString(signature, ""))
}

// class gathers the symptoms that one fault shows as, by the way that it is looked at. It is one of these, or else an error or a symptom.
type class string

const (
	wrongData      class = "wrong data"
	falseDuplicate class = "false duplicate"
	stuck          class = "stuck"
)

func (c class) isData() bool { return c == wrongData || c == falseDuplicate }

func (s Symptom) kind() oracle.Kind {
	kind, _, _ := strings.Cut(string(s), ":")
	return oracle.Kind(kind)
}

func (s Symptom) mentions(text string) bool { return strings.Contains(string(s), text) }

func (s Symptom) class() class {
	kind, given := s.kind(), errorPattern.FindString(string(s))
	switch {
	case kind == oracle.JobStuck:
		return stuck
	case kind == oracle.Crash || kind == oracle.WrongSchema || s.mentions("parent") || s.mentions("rebuilt table"):
		return class(s)
	case s.mentions("write gives error 1062") || s.mentions("write affects"):
		return falseDuplicate
	case inconsistent.MatchString(given) || s.mentions("despite duplicate key"):
		return wrongData
	case given != "":
		return class(given)
	case kind == oracle.IndexMismatch || kind == oracle.DuplicateKey || kind == oracle.WrongRows:
		return wrongData
	}
	return class(s)
}

// Akin reports whether two symptoms can be one fault, seen by two statements.
func (s Symptom) Akin(other Symptom) bool { return s.class() == other.class() }

func (s Symptom) isDuplicate() bool { return s.mentions("error 1062") }

func (s Symptom) ofSchema() bool {
	return s.kind() == oracle.WrongSchema || s.kind() == oracle.IndexVanished
}

// ofRange reports whether s is a wrong range of an index that is right when read in full.
func (s Symptom) ofRange() bool { return s.kind() == oracle.IndexMismatch && s.mentions(": range of ") }

// namesSite reports whether s names the function that panicked.
func (s Symptom) namesSite() bool { return s.kind() == oracle.Crash && s.mentions(" in ") }

// namesError reports whether s names an error that few faults give.
func (s Symptom) namesError() bool {
	return !s.class().isData() && s.mentions("error ") && !s.isDuplicate() && !runtimeError.MatchString(string(s))
}
