package model

import (
	"regexp"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/history/trace"
)

// causes is a set of reasons for which a statement or a job may fail.
type causes uint16

const (
	duplicate    causes = 1 << iota
	nullValue           // NULL, or nothing, for a NOT NULL column
	badValue            // a value that does not fit its type
	noPartition         // a row that its table's partitions have no place for
	badName             // something that is named does not exist, or does already
	lockWait            // a deadlock, a time-out or an interrupt while waiting
	conflict            // an optimistic write lost to another
	schemaChange        // the schema changed under a transaction
	cancelled
	limitation // the schema change is beyond a limit of the server
	violation  // of a CHECK or a foreign key
	counter    // an automatic column is used up, or takes no values but its own
	otherRule  // any error with a code that the model has no cause for, or that of a limit
	uncoded    // an error that has no code of its own, and is no fault of the server
	lostLocks  // they expired while the node was frozen
)

// unforeseen is what a value may be refused for, if the model cannot work it out.
const unforeseen = badValue | otherRule

// lazyCheckFailed is what any error becomes in a transaction that puts off its checks for duplicates.
const lazyCheckFailed trace.Code = 8147

// admit reports whether an error may have one of the causes.
func (c causes) admit(err *trace.Error) bool {
	cause := causeOf(err)
	switch {
	case serverFault(err):
		return false
	case cause == 0 && err.Code == trace.Internal:
		cause = uncoded
	case cause == 0 || cause == limitation:
		cause |= otherRule
	}
	return c&cause != 0
}

func (c causes) String() string {
	var words []string
	for i, word := range [...]string{
		"duplicate key", "null value", "bad value", "no partition", "bad name",
		"lock wait", "write conflict", "schema change", "cancel", "not supported", "constraint", "counter", "other rule", "no code", "lost locks",
	} {
		if c&(1<<i) != 0 {
			words = append(words, word)
		}
	}
	return strings.Join(words, ", ")
}

// uncodedBadValue matches what TiDB has no code for: a value that would lose its trailing spaces as a CHAR, and
// one that its store fails to convert as it filters rows.
var uncodedBadValue = regexp.MustCompile(`data truncation error during modify column|Invalid JSON text|Data truncated for column|` +
	`(Truncated incorrect|Incorrect) \S+ value|value is out of range|Bad Number`)

// causeOf returns the causes that an error may stand for.
func causeOf(err *trace.Error) causes {
	if err.LostLocks() {
		return lostLocks
	}
	switch err.Code {
	case trace.Internal:
		if uncodedBadValue.MatchString(err.Message) {
			return badValue
		}
	case trace.DuplicateKey:
		return duplicate
	case trace.NullRefused, trace.NullInColumn, trace.NoDefault:
		return nullValue
	case trace.Truncated: // also what MODIFY … NOT NULL says of a NULL
		return badValue | nullValue
	case trace.OutOfRange, trace.BadValue, trace.BadInteger, trace.TooLong, trace.Overflow,
		3140, 3146, 3751, 3752, 3903, 3904, 3907: // JSON, and values of expression indexes
		return badValue
	case trace.NoPartition, trace.RowNotInPartition, trace.WrongPartition:
		return noPartition
	case trace.TableExists, trace.UnknownTable, trace.UnknownColumn, trace.DuplicateColumn, trace.DuplicateIndex,
		trace.SecondPrimaryKey, trace.UnknownKeyColumn, trace.NothingToDrop, trace.NoSuchTable, trace.NoSuchIndex,
		trace.ColumnTwice, trace.ColumnCount, trace.WritesGenerated, trace.UnknownPartitions, trace.UnknownPartition,
		trace.NotPrepared, trace.ParamCount, trace.ReplanFailed, 1567, 8245: // the last two: another job has replaced the partition, or rewritten the column
		return badName
	case trace.LockTimeout, trace.Deadlock, trace.ResolveTimeout:
		return lockWait
	case trace.Interrupted:
		return lockWait | cancelled
	case trace.WriteConflict, 8002, 8022: // the last two: a commit that cannot be retried, and one that may
		return conflict
	case trace.SchemaChanged, trace.SchemaExpired:
		return schemaChange
	case 1451, 1452, 3819: // a parent row, a child row, a CHECK
		return violation
	case 1467, 8216:
		return counter
	case trace.Cancelled:
		return cancelled
	case trace.Unsupported, notYet, algorithmRefused, trace.BadDefault, trace.BadPrefix, trace.LastColumn, trace.NullInPrimaryKey,
		nameTooLong, tooManyKeys, tooManyParts, keyTooLong, columnTooLong, defaultOnJSON, wrongTableName, tooManyColumns, rowTooLarge,
		wrongColumnName, wrongKeyColumn, keyWithoutLength, wrongUsage, wrongIndexName, scaleTooBig, precisionTooBig, scaleOverPrecision,
		keyOnJSON, invisiblePrimary, functionNotAllowed, notOnGenerated, generatedNotPrior, neededByGenerated, expressionGivesJSON,
		expressionOnCounter, expressionInPrimary, expressionGivesText, wrongKeyExpression, expressionIsColumn, neededByExpression,
		needsValues, wrongValues, maxValueNotLast, wrongPartitionExpr, wrongPartitionFunc, needsDefinitions, notIncreasing, listedTwice,
		tooManyPartitions, keyLacksColumn, noPartitions, notPartitioned, lastPartition, coalesceNeedsHash, reorganizeHash,
		reorganizeNothing, needsRangeOrList, addsNoPartition, coalescesNoPartition, reorganizesTooMany, partitionNamedTwice,
		notConsecutive, rangeChanges, outsideDomain, nullBound, wrongBoundType, wrongPartitionColumn, boundNotInteger,
		differentOption, exchangePartitioned, differentTables, neededByPartitioning, needsGlobal:
		return limitation
	default:
	}
	return 0
}

// serverFault reports whether an error is the server's own fault, whatever the statement was.
func serverFault(e *trace.Error) bool {
	switch e.Code {
	case trace.AssertionFailed, 8003, 8039, 8133, 8134, 8138, 8139, 8140, 8223: // the data and an index disagree
		return true
	case trace.Internal:
		return strings.Contains(e.Message, "runtime error") || strings.Contains(e.Message, "panic") || strings.HasPrefix(e.Message, "interface conversion")
	default:
		return false
	}
}
