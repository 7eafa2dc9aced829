package corpus_test

import (
	"fmt"

	"github.com/ddlfuzz/ddlfuzz/corpus"
)

func ExampleSeeds() {
	for _, seed := range corpus.Seeds() {
		if seed.Name() == "cancel-queued-duplicate.scenario" {
			fmt.Println(seed.Header("finds"))
		}
	}
	// Output: index-vanished
}
