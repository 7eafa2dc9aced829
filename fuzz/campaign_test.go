package fuzz_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/ddlfuzz/ddlfuzz/fuzz"
	"github.com/ddlfuzz/ddlfuzz/target/sim"
)

func ExampleCampaign() {
	t, err := sim.New("rollback-by-name")
	if err != nil {
		log.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "campaign")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	defer t.Close()

	findings, err := fuzz.Campaign{Dir: dir, Duration: time.Hour, StopOnFirst: true}.Run(context.Background(), t)
	fmt.Println(findings[0].Kind, err)
	// Output: index-vanished <nil>
}
