package baseline

import (
	"fmt"

	"github.com/ddlfuzz/ddlfuzz/internal/text/printable"
)

// Counts sums up some comparisons.
type Counts struct {
	Regressions int `json:"regressions"`
	Older       int `json:"older"`
	Undecided   int `json:"undecided"`
	Fixed       int `json:"fixed"`
	Unconfirmed int `json:"unconfirmed"`
}

// Add counts a comparison. One that is nil or only suspected is undecided.
func (n *Counts) Add(c *Comparison) {
	switch {
	case c.Is(Regression):
		n.Regressions++
	case c.Is(Older):
		n.Older++
	case c.Is(Fixed):
		n.Fixed++
	case c.Is(Unconfirmed):
		n.Unconfirmed++
	case !c.Is(Passes):
		n.Undecided++
	}
}

func (n Counts) String() string {
	text := fmt.Sprintf("%s, %d older, %d fixed", printable.Plural(n.Regressions, "regression"), n.Older, n.Fixed)
	if n.Unconfirmed > 0 {
		text += fmt.Sprintf(", %d not confirmed as fixed", n.Unconfirmed)
	}
	if n.Undecided > 0 {
		text += fmt.Sprintf(", %d undecided", n.Undecided)
	}
	return text
}
