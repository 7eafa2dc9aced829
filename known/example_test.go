package known_test

import (
	"fmt"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/known"
)

func ExampleTiDB() {
	header, _, _ := strings.Cut(known.TiDB(), "\n")
	fmt.Println(header)
	// Output: #! format: 2
}
