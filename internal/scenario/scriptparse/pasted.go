package scriptparse

import (
	"regexp"
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/sqlparse"
)

// tableClauses are the words that begin a table's options and its partitioning. None is an operation.
const tableClauses = "" +
	"affinity auto_id_cache auto_increment auto_random_base avg_row_length character charset checksum collate comment " +
	"compression default engine interval key_block_size max_rows min_rows partition partitions placement " +
	"pre_split_regions row_format shard_row_id_bits stats_auto_recalc stats_persistent stats_sample_pages " +
	"subpartition subpartitions tablespace ttl ttl_enable ttl_job_interval"

// resultFrame matches what the mysql client prints before a definition, in a box or after \G.
var resultFrame = regexp.MustCompile(`^(?:Create Table:|\|[^|]*\|)\s*`)

// unframed returns SQL without the label or the box that a result of SHOW CREATE TABLE was copied with.
func unframed(sql string) string {
	inside := sql[len(resultFrame.FindString(sql)):]
	if first, _ := word(inside); !strings.EqualFold(first, "create") {
		return sql
	}
	return strings.TrimRightFunc(inside, func(r rune) bool { return r == '|' || sqlparse.IsBlank(r) })
}

// definesTable reports whether an operation's SQL is a CREATE or an ALTER.
func definesTable(operation string) bool {
	const enough = 512 // this is asked for each line, so it must not read them all
	first, rest := word(operation[:min(len(operation), enough)])
	switch strings.ToLower(first) {
	case "submit":
		// The job's name may have blanks round its @.
		rest = rest[len(jobName.FindString(rest)):]
	case "setup":
	default:
		return false
	}
	first, _ = word(rest[len(resultFrame.FindString(rest)):])
	return strings.EqualFold(first, "create") || strings.EqualFold(first, "alter")
}

var jobName = regexp.MustCompile(`^[^\s@]+(?:\s*@\s*\S+)?\s*`)

// startsTableClause reports whether text begins as a later line of SHOW CREATE TABLE does, which servers do not indent.
func startsTableClause(text string) bool {
	text = strings.TrimLeftFunc(text, sqlparse.IsBlank)
	kind, piece := sqlparse.Scan(text)
	return kind == sqlparse.Directive || piece == "(" || strings.HasPrefix(text, "*/") ||
		kind == sqlparse.Word && slices.Contains(strings.Fields(tableClauses), strings.ToLower(piece))
}
