package tidb

import (
	"slices"
	"strconv"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

// panicEvidence is what a session saw that a panic would explain. A log's entry may
// name no database or connection, and on a shared server it could be anyone's.
type panicEvidence struct {
	// told holds the messages of internal errors. TiDB passes on the text of a panic that it recovers from.
	told []string
	// worker: a job ended or stood still as it would after a panic in its worker, whose text is only logged.
	worker bool
}

func (s *panicEvidence) noteError(err *trace.Error) {
	if err == nil || err.Code != trace.Internal || err.Message == "" {
		return
	}
	_, text, fromGo := strings.Cut(err.Message, "runtime error: ")
	if !fromGo {
		text = err.Message
	}
	quoted := strconv.Quote(text) // as a log's entry has it
	s.told = append(s.told, text, quoted[1:len(quoted)-1])
}

// noteEnd takes in a job's outcome. After a panic, TiDB cancels a job that nobody asked it to.
func (s *panicEvidence) noteEnd(err *trace.Error, cancelled bool) {
	s.noteError(err)
	if err != nil && (err.Code == trace.Cancelled && !cancelled || strings.Contains(err.Message, "panic")) {
		s.worker = true
	}
}

// MatchesPanic reports whether a job or a statement failed as it would after the panic in a log's entry.
func (s *Session) MatchesPanic(entry string) bool {
	return s.panicEvidence.worker && strings.Contains(entry, "/ddl.") ||
		slices.ContainsFunc(s.panicEvidence.told, func(text string) bool { return strings.Contains(entry, text) })
}
