package fuzz

import (
	"errors"
	"os"
	"path/filepath"
)

// notesVariable names the folder in which workers leave notes for their coordinator, since Go gives them no other way to it.
const notesVariable = "DDLFUZZ_WORKER_NOTES"

// note is the name of a file there.
type note string

const (
	// readyNote says that a worker has got as far as taking inputs.
	readyNote note = "ready"
	// failureNote holds the path of a saved scenario, a zero byte, and its finding's signature.
	failureNote note = "failure"
)

// leaveNote fails if the note is there already, or if no coordinator would read it.
func leaveNote(name note, text string) error {
	dir := os.Getenv(notesVariable)
	if dir == "" {
		return errors.New("there is no coordinator")
	}
	file, err := os.OpenFile(filepath.Join(dir, string(name)), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.WriteString(text)
	return errors.Join(err, file.Close())
}

func readNote(name note) (text string, ok bool) {
	data, err := os.ReadFile(filepath.Join(os.Getenv(notesVariable), string(name)))
	return string(data), err == nil
}
