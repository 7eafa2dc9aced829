package trace

import "regexp"

// Code is an error number of MySQL or TiDB. Other engines translate theirs to the nearest.
type Code uint16

// The codes that the harness tells apart.
const (
	NullRefused       Code = 1048
	TableExists       Code = 1050
	UnknownTable      Code = 1051
	UnknownColumn     Code = 1054
	DuplicateColumn   Code = 1060
	DuplicateIndex    Code = 1061
	DuplicateKey      Code = 1062
	SyntaxError       Code = 1064
	EmptyQuery        Code = 1065
	BadDefault        Code = 1067
	SecondPrimaryKey  Code = 1068
	UnknownKeyColumn  Code = 1072
	BadPrefix         Code = 1089
	LastColumn        Code = 1090
	NothingToDrop     Code = 1091
	Internal          Code = 1105
	ColumnTwice       Code = 1110
	ColumnCount       Code = 1136
	NullInColumn      Code = 1138
	NoSuchTable       Code = 1146
	BadSyntax         Code = 1149
	NullInPrimaryKey  Code = 1171
	NoSuchIndex       Code = 1176
	LockTimeout       Code = 1205
	Deadlock          Code = 1213
	OutOfRange        Code = 1264
	Truncated         Code = 1265
	BadValue          Code = 1292
	Interrupted       Code = 1317
	NoDefault         Code = 1364
	BadInteger        Code = 1366
	TooLong           Code = 1406
	UnknownPartitions Code = 1507
	NoPartition       Code = 1526
	Overflow          Code = 1690
	UnknownPartition  Code = 1735
	RowNotInPartition Code = 1737
	WrongPartition    Code = 1748
	ConnectionLost    Code = 2013
	WritesGenerated   Code = 3105
	SchemaExpired     Code = 8027
	SchemaChanged     Code = 8028
	NotPrepared       Code = 8111
	ParamCount        Code = 8112
	ReplanFailed      Code = 8113
	SecondStatement   Code = 8130
	AssertionFailed   Code = 8141
	Unsupported       Code = 8200
	Cancelled         Code = 8214
	TooLateToCancel   Code = 8225
	CannotCancel      Code = 8226
	LocksExpired      Code = 8229
	CannotPause       Code = 8260
	CannotResume      Code = 8261
	ResolveTimeout    Code = 9004
	WriteConflict     Code = 9007
)

// Unparsed reports whether e, which may be nil, says that the server could not read a statement.
func (e *Error) Unparsed() bool {
	return e != nil && (e.Code == SyntaxError || e.Code == BadSyntax || e.Code == EmptyQuery || e.Code == SecondStatement)
}

// lockNotFound matches what the stores say, with no code, of a lock that somebody else has cleared.
var lockNotFound = regexp.MustCompile(`(?i)(pessimistic|txn) ?lock ?not ?found`)

// LostLocks reports whether e says that a transaction's locks expired before it could commit.
func (e *Error) LostLocks() bool {
	return e.Code == LocksExpired || e.Code == Internal && lockNotFound.MatchString(e.Message)
}
