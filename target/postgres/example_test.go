package postgres_test

import (
	"context"
	"fmt"

	"github.com/ddlfuzz/ddlfuzz/corpus"
	"github.com/ddlfuzz/ddlfuzz/replay"
	"github.com/ddlfuzz/ddlfuzz/target/postgres"
)

func ExampleOpen() {
	ctx := context.Background()
	db, err := postgres.Open(ctx, "postgres-bin:/usr/lib/postgresql/15/bin", postgres.Servers(1))
	if err != nil {
		fmt.Println(err)
		return
	}
	defer db.Close()
	for _, seed := range corpus.Seeds() {
		fmt.Println(seed.Name(), replay.Run(ctx, db, seed).Verdict)
	}
}
