package model

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// settings is the set of ways in which variables may have changed what statements do.
type settings uint16

const (
	lenient      settings = 1 << iota // a bad value may be replaced, and not refused
	lazyUnique                        // a pessimistic transaction may put off its checks for duplicates
	manualCommit                      // autocommit is off
	optimistic                        // a plain BEGIN is optimistic
	zoned                             // a time zone
	refusing                          // a statement may meet a limit that the model does not know
	redefining                        // a schema change may make another definition
	unfollowable                      // a statement may do anything
)

// assignment is what one item of a SET does: it decides some settings, and turns on those among them that are in on.
type assignment struct {
	variable    string
	global      bool
	decides, on settings
}

func (s settings) after(a assignment) settings { return s&^a.decides | a.on }

// assignments reads what follows SET.
func assignments(l words.List) (all []assignment) {
	global := false
	for _, item := range l.Items() {
		if item.Starts("global", "instance", "session", "local") {
			global, item = item.Starts("global", "instance"), item[1:]
		}
		if len(item) == 0 || strings.HasPrefix(item[0].Text, "@") && !strings.HasPrefix(item[0].Text, "@@") {
			continue
		}
		name, value := strings.TrimPrefix(item[0].Text, "@@"), item[1:]
		a := assignment{global: global}
		if scope, rest, scoped := strings.Cut(name, "."); scoped {
			a.global, name = scope == "global" || scope == "instance", rest
		}
		if value.Starts("=", ":=") {
			value = value[1:]
		}
		text := "?"
		if len(value) == 1 && !value[0].Is("default") && !strings.HasPrefix(value[0].Text, "@") {
			text = strings.ToLower(strings.Trim(value[0].Text, `'"`))
		}
		a.variable = name
		if a.decides, a.on = effectOf(name, text); a.global && slices.Contains(pinned, name) {
			a.decides, a.on = 0, 0
		}
		all = append(all, a)
	}
	return all
}

var (
	// pinned holds the variables that each connection starts by setting for itself.
	pinned = []string{"autocommit", "tidb_txn_mode", "transaction", "transaction_isolation", "tx_isolation", "sql_mode"}
	// unfollowed holds the starts of the variables that change what a statement sees, how it is read, or when it commits.
	unfollowed = []string{
		"transaction", "tx_", "tidb_snapshot", "tidb_read_staleness", "tidb_read_consistency", "tidb_low_resolution_tso", "tidb_enable_external_ts_read",
		"sql_select_limit", "sql_auto_is_null", "char", "collation_connection", "tidb_batch_", "tidb_dml_", "tidb_disable_txn_auto_retry",
		"tidb_enable_metadata_lock", "tidb_idle_transaction_timeout", "completion_type", "config", "role", "session_states",
	}
	// definitional holds parts of the names of variables that decide what a schema change makes.
	definitional = []string{"collation", "_partition", "enable_foreign_key", "clustered_index", "global_index", "shard_row_id", "explicit_defaults"}
	// harmless holds the starts of the variables that choose only how the work is done, or whose effect the model always allows.
	harmless = []string{
		"tidb_ddl_", "tidb_opt_", "tidb_enable_dist_task", "tidb_enable_check_constraint", "foreign_key_checks", "tidb_constraint_check_in_place",
		"tidb_allow_remove_auto_inc", "allow_auto_random_explicit_insert", "auto_increment_", "tidb_txn_assertion_level", "tidb_enable_mutation_checker",
		"tidb_stats_", "tidb_analyze_", "tidb_enable_auto_analyze",
	}
)

// effectOf returns what giving a variable a value, or "?" for one that is not known, does.
func effectOf(name, value string) (decides, on settings) {
	starts := func(start string) bool { return strings.HasPrefix(name, start) }
	yes, no := slices.Contains([]string{"1", "on", "true"}, value), slices.Contains([]string{"0", "off", "false"}, value)
	switch {
	case name == "sql_mode":
		return lenient, modeEffect(value)
	case name == "autocommit":
		return manualCommit, only(no, manualCommit) | only(!yes && !no, unfollowable)
	case name == "tidb_txn_mode":
		return optimistic, only(value == "optimistic", optimistic) | only(value != "optimistic" && value != "pessimistic", unfollowable)
	case name == "tidb_constraint_check_in_place_pessimistic":
		return lazyUnique, only(!yes, lazyUnique)
	case name == "time_zone":
		return 0, zoned
	case name == "character_set_server" || name == "collation_server": // the scenario's database has its own
		return 0, 0
	case name == "names":
		return 0, only(value != "utf8mb4", unfollowable)
	case slices.ContainsFunc(unfollowed, starts):
		return 0, unfollowable
	case slices.ContainsFunc(harmless, starts):
		return 0, 0
	case slices.ContainsFunc(definitional, func(part string) bool { return strings.Contains(name, part) }):
		return 0, redefining | refusing
	}
	return 0, refusing
}

// modeEffect takes a mode that is not known for one that is merely not strict, as a server's default is at worst.
func modeEffect(value string) settings {
	on := lenient
	modes := strings.Split(strings.ReplaceAll(value, " ", ""), ",")
	if slices.Contains(modes, "strict_trans_tables") || slices.Contains(modes, "strict_all_tables") || slices.Contains(modes, "traditional") {
		on = only(slices.Contains(modes, "no_auto_value_on_zero"), lenient)
	}
	respells := slices.ContainsFunc(modes, func(mode string) bool {
		return slices.Contains([]string{"ansi", "ansi_quotes", "no_backslash_escapes", "pad_char_to_full_length", "db2", "maxdb", "mssql", "oracle", "postgresql"}, mode)
	})
	return on | only(respells, unfollowable)
}

func only[S ~uint16](cond bool, set S) S {
	if cond {
		return set
	}
	return 0
}

// set follows a SET outside the subset. A global variable may or may not reach each connection, and so is never taken back.
func (m *model) set(c *call, l words.List) {
	all := assignments(l)
	if c.result.Err != nil {
		c.client.settings |= only(len(all) > 1, unfollowable) // some may have been made
		return
	}
	for _, a := range all {
		if a.global {
			m.global |= a.on
		} else {
			c.client.settings = c.client.settings.after(a)
		}
	}
	if c.client.name == "" { // the setup's statements may or may not share a connection
		c.client.settings |= only(c.client.settings&manualCommit != 0, unfollowable)
	}
}

func (m *model) settingsOf(c *client) settings { return c.settings | m.global }

// jobSettings returns those of the session that sends a schema change.
func (m *model) jobSettings(variables string) settings {
	s := m.global
	for _, a := range assignments(words.Split(variables)) {
		s |= a.on
	}
	return s
}
