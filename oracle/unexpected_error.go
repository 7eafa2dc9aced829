package oracle

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
	"github.com/ddlfuzz/ddlfuzz/internal/model"
)

func unexpectedError(e evidence) []Finding {
	return e.deviations(func(d model.Deviation) Finding {
		who, when := actor(d)
		f := found(UnexpectedError, d.Step, who+" gives "+errorPattern(d.Err)+when,
			fmt.Sprintf("%s gives error %d%s, with no cause", capital(who), d.Err.Code, when))
		f.Detail = d.Err.String()
		if d.SQL != nil {
			f.Detail = d.SQL.String() + "\n" + f.Detail
		}
		return f
	}, model.UnexpectedError)
}

// actor names what deviated, and the job during which it did.
func actor(d model.Deviation) (who, when string) {
	if who = model.Actor(d.SQL); who == model.JobType(d.SQL) {
		return who, ""
	}
	return who, during(d)
}

// specifics matches what in a message may be a name, a value or an id.
var specifics = regexp.MustCompile("'[^']*'|\"[^\"]*\"|`[^`]*`|\\[[^]]*]|\\([^)]*\\)|\\S*[0-9_.=]\\S*|\\b[a-zA-Z]\\b")

// errorPattern is the code and, where that says nothing, the first words of the message.
func errorPattern(err *trace.Error) string {
	pattern := fmt.Sprintf("error %d", err.Code)
	if err.Code != trace.Internal {
		return pattern
	}
	words := strings.FieldsFunc(strings.ToLower(specifics.ReplaceAllString(err.Message, " ")), func(r rune) bool { return r < 'a' || r > 'z' })
	keep := 3
	if len(words) > 0 && words[0] == "runtime" {
		words, keep = words[min(2, len(words)):], 4
	}
	return pattern + " (" + strings.Join(words[:min(keep, len(words))], " ") + ")"
}

func capital(s string) string { return strings.ToUpper(s[:1]) + s[1:] }
