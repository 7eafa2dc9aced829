package sqlfile

import (
	"regexp"
	"slices"
	"strings"
)

// The comments that a migration tool obeys: those of goose, sql-migrate, dbmate, MyBatis, Play and Liquibase.
var (
	upSection   = regexp.MustCompile(`^(?i)(--|#)\s*(\+(goose|migrate)\s+up\b|migrate:up\b|(---\s*)?!ups\b)`)
	downSection = regexp.MustCompile(`^(?i)(--|#)\s*(\+(goose|migrate)\s+down\b|migrate:down\b|(---\s*)?!downs\b|//\s*@undo\b)`)
	block       = regexp.MustCompile(`^(?i)--\s*\+(?:goose|migrate)\s+statement(begin|end)\b`)

	liquibase = regexp.MustCompile(`(?im)^\s*--\s*liquibase formatted sql`)
	changeset = regexp.MustCompile(`^(?i)--\s*changeset\s`)
	attribute = regexp.MustCompile(`(?i)\s(dbms|endDelimiter|splitStatements|ignore):("[^"]*"|\S+)`)
)

// isDashLine reports whether text begins with a comment that has no space after its dashes. The mysql client
// takes it for one between statements, and a migration tool at the start of any line.
func (s *splitter) isDashLine(text string) bool {
	if !strings.HasPrefix(text, "--") {
		return false
	}
	return s.text.Len() == 0 || s.fresh && (s.liquibase || upSection.MatchString(text) || downSection.MatchString(text) || block.MatchString(text))
}

// annotation obeys a comment that has a line to itself, if it is a migration tool's.
func (s *splitter) annotation(comment string) {
	switch {
	case upSection.MatchString(comment):
		s.end()
		s.unused = ""
	case downSection.MatchString(comment):
		s.end()
		s.unused = "it is in the section that undoes the migration"
	case block.MatchString(comment):
		s.end()
		s.wholeRoutines = strings.EqualFold(block.FindStringSubmatch(comment)[1], "begin")
	case s.liquibase && changeset.MatchString(comment):
		s.end()
		s.changeset(comment)
	}
}

// changeset begins one of Liquibase's, whose attributes hold until the next.
func (s *splitter) changeset(comment string) {
	s.unused, s.delimiter, s.wholeRoutines = "", ";", false
	for _, match := range attribute.FindAllStringSubmatch(comment, -1) {
		switch name, value := strings.ToLower(match[1]), strings.Trim(match[2], `"`); {
		case name == "dbms" && !includesMySQL(value):
			s.unused = "its changeset is for another kind of database"
		case name == "ignore" && strings.EqualFold(value, "true"):
			s.unused = "its changeset is ignored"
		case name == "splitstatements":
			s.wholeRoutines = strings.EqualFold(value, "false")
		case name == "enddelimiter":
			// It is a pattern, such as \n/ for a slash on a line of its own.
			if value = strings.NewReplacer(`\n`, "", `\`, "").Replace(value); value != "" {
				s.delimiter = value
			}
		}
	}
}

// includesMySQL reads a changeset's list of databases, such as "mysql,h2" or "!oracle". Liquibase takes TiDB for MySQL.
func includesMySQL(list string) bool {
	names := strings.Split(strings.ReplaceAll(strings.ToLower(list), " ", ""), ",")
	onlyExcludes := !slices.ContainsFunc(names, func(name string) bool { return !strings.HasPrefix(name, "!") })
	return !slices.Contains(names, "!mysql") && (onlyExcludes || slices.Contains(names, "mysql") || slices.Contains(names, "all"))
}
