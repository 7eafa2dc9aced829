package fuzz

import (
	"flag"
	"regexp"
	"testing"
)

// skipMinimizing turns Go's minimizer off, unless -fuzzminimizetime was given. It
// would spend up to a minute on each input with new coverage, and on a failure it
// accepts any other failure. Our own keeps the finding.
func skipMinimizing() {
	const name = "test.fuzzminimizetime"
	asked := false
	flag.Visit(func(f *flag.Flag) { asked = asked || f.Name == name })
	if !asked {
		_ = flag.Set(name, "0s") // without the flag, minimizing only costs time
	}
}

func testFlag(name string) string {
	if f := flag.Lookup("test." + name); f != nil {
		return f.Value.String()
	}
	return ""
}

func isWorker() bool { return testFlag("fuzzworker") == "true" }

// coordinates reports whether this process hands f's inputs to workers.
func coordinates(f *testing.F) bool {
	pattern := testFlag("fuzz")
	matched, _ := regexp.MatchString(pattern, f.Name())
	return pattern != "" && matched && !isWorker()
}
