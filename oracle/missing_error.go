package oracle

import (
	"fmt"

	"github.com/ddlfuzz/ddlfuzz/internal/model"
)

func missingError(e evidence) []Finding {
	return e.deviations(func(d model.Deviation) Finding {
		who, when := actor(d)
		text := fmt.Sprintf("%s succeeds despite %s%s", who, d.Cause, when)
		f := found(MissingError, d.Step, text, capital(text))
		f.Detail = d.SQL.String()
		return f
	}, model.MissingError)
}
