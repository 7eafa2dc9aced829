// Package enum reads the names of small enumerations, which are stored by name
// so that their numbers are free to change.
package enum

import (
	"fmt"
	"slices"
)

// Unmarshal sets *v to the position of text among names.
func Unmarshal[E ~uint8](v *E, what string, names []string, text []byte) error {
	i := slices.Index(names, string(text))
	if i < 0 {
		return fmt.Errorf("unknown %s %q", what, text)
	}
	*v = E(i)
	return nil
}
