// Package defect names the mechanisms that the simulator can get wrong on purpose.
package defect

// Defect is one wrong mechanism.
type Defect uint8

// The defects, in the order of the catalogue.
const (
	RollbackByName Defect = iota
	DeleteIgnoresHandle
	VersionNotSynced
	VersionHoleSkipped
	JobStateOverwritten
	TempLogOverwritten
	CollationNotRechecked
	MergeKeepsDeletedKey
	MergeIgnoresHandle
	MarkerHidesEntry
	IgnoreChecksTempOnly
	MergeFirstIndexOnly
	StaleReorgResult
	CheckpointBeforeImport
	StaleColumnID
	DuplicateAcrossBatches
	MetadataLockIgnored
	LaggingNodeIgnored
	BackfillWithoutLock
	StalePreparedPlan
	NullsCheckedOnce
	NewIndexOldSnapshot
	AnyRowHoldsKey
	DroppedColumnStaysUnique
	OldColumnAbandoned
	DeleteMarkerOutlivesRow
	IgnoreCountsMarker
	UpdateChecksStaleEntry
	CheckAtOldSnapshot
	TempEntryTrusted
	MergeChecksLastIndex
	RenamedColumnOldSnapshot
	StaleMarkerTrusted
	DefinitionFromSubmit
	RollbackClearsNotNull
	UnconvertedRowDefault
	RollbackAbandonsIndex
	LookupMixesVersions
	MergeOvertakesDelete
	ThawedNodeCommits

	// Count is the number of defects.
	Count
)

// Set is a set of defects. The zero value is a correct database.
type Set uint64

// Has reports whether d is switched on.
func (s Set) Has(d Defect) bool { return s&(1<<d) != 0 }

// With returns s and d.
func (s Set) With(d Defect) Set { return s | 1<<d }

// Entry describes a defect to people.
type Entry struct{ Name, Summary, Source string }

const (
	report   = "https://github.com/pingcap/tidb/issues/"
	protocol = "protocol rule: "
)

var catalogue = [Count]Entry{
	RollbackByName: {"rollback-by-name",
		"A cancelled ADD INDEX finds the index to roll back by name, and drops another job's", report + "71046"},
	DeleteIgnoresHandle: {"delete-ignores-handle",
		"Before the merge, a delete removes a unique entry that belongs to another row", report + "52914"},
	VersionNotSynced: {"version-not-synced",
		"A node reports only versions above its newest, so the wait for a late commit never ends", report + "58483"},
	VersionHoleSkipped: {"version-hole-skipped",
		"A node takes an uncommitted version for a hole, and never loads it", report + "58486"},
	JobStateOverwritten: {"job-state-overwritten",
		"A new owner writes the job as it read it over the old owner's late commit", report + "52747"},
	TempLogOverwritten: {"temp-log-overwritten",
		"A double write replaces a unique key's log in the temporary index, where it should append", report + "60339"},
	CollationNotRechecked: {"collation-not-rechecked",
		"A queued MODIFY COLUMN changes the collation under an index that was added meanwhile", report + "61668"},
	MergeKeepsDeletedKey: {"merge-keeps-deleted-key",
		"The merge checks for duplicates against an entry that it has just deleted", report + "56161"},
	MergeIgnoresHandle: {"merge-ignores-handle",
		"The merge replays a delete on a unique entry that belongs to another row", report + "40464"},
	MarkerHidesEntry: {"marker-hides-entry",
		"A delete marker in the temporary index ends the duplicate check, whichever row it is for", report + "40730"},
	IgnoreChecksTempOnly: {"ignore-checks-temp-only",
		"INSERT IGNORE looks for duplicates in the temporary index alone", report + "51784"},
	MergeFirstIndexOnly: {"merge-first-index-only",
		"Of several indexes added in one ALTER, only the first is merged", report + "51746"},
	StaleReorgResult: {"stale-reorg-result",
		"A node that is the owner again takes its old backfill's result for the merge's", report + "54897"},
	CheckpointBeforeImport: {"checkpoint-before-import",
		"The backfill's checkpoint moves before the import, so a new owner skips the scanned rows", report + "44619"},
	StaleColumnID: {"stale-column-id",
		"A queued MODIFY COLUMN puts back the id that the column had when it was submitted", report + "31048"},
	DuplicateAcrossBatches: {"duplicate-across-batches",
		"The backfill looks for duplicates only within each batch", report + "40698"},
	MetadataLockIgnored: {"metadata-lock-ignored",
		"A job does not wait for open transactions", protocol + "no transaction commits two schema states behind"},
	LaggingNodeIgnored: {"lagging-node-ignored",
		"A job does not wait for a node that has not loaded its version", protocol + "nodes are at most one schema state apart"},
	BackfillWithoutLock: {"backfill-without-lock",
		"A transactional backfill does not lock the rows that it read", protocol + "an entry is backfilled only if its row is unchanged"},
	StalePreparedPlan: {"stale-prepared-plan",
		"A prepared statement keeps the indexes that its table had when it was prepared", protocol + "a statement writes every index of the current schema"},
	NullsCheckedOnce: {"nulls-checked-once",
		"A change to NOT NULL looks for NULLs only before writers are told to refuse them", protocol + "data is validated after every writer enforces the constraint"},
	NewIndexOldSnapshot: {"new-index-old-snapshot",
		"A transaction reads an index that was still being built when its snapshot was taken", protocol + "an index is read only at a snapshot in which it is complete"},
	AnyRowHoldsKey: {"any-row-holds-key",
		"A backfilled entry counts as a duplicate if its row exists, even with another key by now", protocol + "a write is refused only for a row that holds its key"},
	DroppedColumnStaysUnique: {"dropped-column-stays-unique",
		"While a column is dropped, its unique index is enforced on the value that writers fill in", protocol + "a write is refused only over values that its client gave"},
	OldColumnAbandoned: {"old-column-abandoned",
		"A transaction from before MODIFY COLUMN ended uses the old column, which newer writers have left out", protocol + "what is public in one version is written in the next"},
	DeleteMarkerOutlivesRow: {"marker-outlives-update",
		"A delete-only writer gives a row its key back, and the merge still replays the earlier delete", protocol + "the temporary index is replayed only for what the scan cannot have seen"},
	IgnoreCountsMarker: {"ignore-counts-marker",
		"INSERT IGNORE takes a delete marker in the temporary index for a duplicate, and drops the row", protocol + "a write is refused only for a row that holds its key"},
	UpdateChecksStaleEntry: {"update-checks-stale-entry",
		"Before the merge, an optimistic UPDATE is refused over a backfilled entry whose row has gone", protocol + "a write is refused only for a row that holds its key"},
	CheckAtOldSnapshot: {"check-at-old-snapshot",
		"A pessimistic INSERT looks for duplicates in an unfinished index at an old snapshot", protocol + "a pessimistic write acts on the newest rows"},
	TempEntryTrusted: {"temp-entry-trusted",
		"A transaction from before the index went public is refused over a temporary entry that newer writers have left behind", protocol + "a write is refused only for a row that holds its key"},
	MergeChecksLastIndex: {"merge-checks-last-index",
		"When several indexes are merged together, none is checked for duplicates if the last is not unique", protocol + "each unique index is validated before it is public"},
	RenamedColumnOldSnapshot: {"renamed-column-old-snapshot",
		"A transaction reads a column that was renamed and rewritten after its snapshot, and finds no values", protocol + "a column is read only at a snapshot in which it is complete"},
	StaleMarkerTrusted: {"stale-marker-trusted",
		"A delete marker from before the scan hides the entry of a row that has its key again", protocol + "a double write never replaces the entry of a row that holds its key"},
	DefinitionFromSubmit: {"definition-from-submit",
		"A queued column change keeps the definition that it worked out at its submit, and undoes the job ahead", protocol + "a job changes the schema as the jobs ahead left it"},
	RollbackClearsNotNull: {"rollback-clears-not-null",
		"A cancelled change to NOT NULL makes the column nullable, though another job made it NOT NULL", protocol + "a failed job undoes only what it did"},
	UnconvertedRowDefault: {"unconverted-row-default",
		"During MODIFY COLUMN, a write seeks the new entry of a row that lacks the new column under that column's default", protocol + "a write removes the entry that its row has"},
	RollbackAbandonsIndex: {"rollback-abandons-index",
		"A transaction from before MODIFY COLUMN was rolled back checks the rebuilt index, which newer writers have left out", protocol + "what is checked in one version is written in the next"},
	LookupMixesVersions: {"lookup-mixes-versions",
		"A lookup by unique key follows its snapshot's entry to a row that the transaction has since rewritten under another key", protocol + "an entry and its row are read at one version"},
	MergeOvertakesDelete: {"merge-overtakes-delete",
		"An optimistic delete spares another row's stale entry, and commits after the merge has given that entry to the deleted row", protocol + "a delete conflicts with the merge of its own entry"},
	ThawedNodeCommits: {"thawed-node-commits",
		"A node that was frozen past its lease lets its open transactions go on under the old schema", protocol + "a transaction fails if jobs have stopped waiting for it"},
}

// Entry returns the defect's description.
func (d Defect) Entry() Entry { return catalogue[d] }
