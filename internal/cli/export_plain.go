package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ddlfuzz/ddlfuzz/internal/report/repro"
	"github.com/ddlfuzz/ddlfuzz/internal/report/repro/plain"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
	"github.com/ddlfuzz/ddlfuzz/target"
)

// exportTries allows for a bug that does not show every time.
const exportTries = 3

// plainForms holds the forms of reproducer that run on an unmodified server, and so can be tried.
func plainForms() map[string]func(*plain.Plan) string {
	return map[string]func(*plain.Plan) string{"sql": (*plain.Plan).SQL, "go": (*plain.Plan).Program}
}

func (c *exportCommand) exportPlain(cmd *cobra.Command, t *target.Target, s *script.Script, r *repro.Reproducer) error {
	p, err := plain.New(r)
	if err == nil && p.ByHand() && c.form == "go" {
		err = plain.ErrByHand
	}
	if err != nil {
		return c.unwritable(err)
	}
	for try := 0; r.OnTiDB() && !p.ByHand() && try < exportTries; try++ {
		if p.Try(cmd.Context(), opaque.Unwrap(t), s).Confirmed {
			break
		}
	}
	if cmd.Context().Err() != nil {
		return errors.New("interrupted")
	}
	if err := printExport(cmd.OutOrStdout(), plainForms()[c.form](p)); err != nil {
		return err
	}
	if p.Trial != nil && !p.Trial.Confirmed {
		return errors.New(p.Status())
	}
	return nil
}
