package feature

// Group is a heading under which features are listed.
type Group struct {
	Name     string
	Features Set
}

// Groups returns every feature under one heading.
func Groups() []Group {
	types := span(Decimal, Date).Union(span(Time, SetType))
	return []Group{
		{"Kinds of job", Jobs()},
		{"Forms of job", Of(MultiChange, JobVariables)},
		{"Tables and indexes", span(Partitions, Collation).Union(span(AutoIncrement, MultiColumnPartitions))},
		{"Column types", types},
		{"Values", Values()},
		{"Clients", span(Insert, TwoPhase).Union(span(Analyze, TimeZone))},
		{"Faults, nodes and settings", span(Cancel, Settings)},
	}
}

// Jobs returns the kinds of job. Every other feature is something that goes with a job.
func Jobs() Set {
	return span(CreateTable, AlterDefault).Union(span(AddPartialIndex, DropTables)).Without(MultiChange)
}

// Serves reports whether s has one of a focus's kinds of job and one of its other features, so far as it names either.
func (s Set) Serves(focus Set) bool {
	hasOne := func(of Set) bool { return of.Empty() || !s.Intersect(of).Empty() }
	return hasOne(focus.Intersect(Jobs())) && hasOne(focus.Minus(Jobs()))
}

// Faults returns the operations that disturb a job or a node.
func Faults() Set { return span(Cancel, Freeze) }

// NodeFaults returns those that act on a node's process.
func NodeFaults() Set { return Of(Crash, Freeze) }

// Writes returns the kinds of statement that change rows.
func Writes() Set { return span(Insert, Delete) }

// About says in a line what f stands for.
func (f Feature) About() string { return abouts[f] }

var abouts = [count]string{
	Cancel:        "ADMIN CANCEL DDL JOBS, and the rollback that follows",
	Kill:          "KILL of the connection that submitted a job",
	Pause:         "ADMIN PAUSE DDL JOBS, and then RESUME",
	FlipOwner:     "another node becomes the DDL owner",
	Hold:          "the owner stops between a job's step and its commit",
	Lag:           "a node stops loading new schemas",
	Crash:         "a node is killed, and later started again",
	Freeze:        "a node stops for longer than its leases, and then goes on",
	SeveralNodes:  "jobs or clients on more than one node",
	BeforeImport:  "an index build stops between its scan and its import",
	RawSQL:        "SQL outside the modelled subset",
	UnconfinedSQL: "raw SQL that may reach beyond its own database; never generated",
	Settings:      "SET GLOBAL, as of fast reorg or the batch size",

	CreateTable:         "CREATE TABLE as a job",
	DropTable:           "DROP TABLE",
	TruncateTable:       "TRUNCATE TABLE",
	RenameTable:         "RENAME TABLE",
	AddIndex:            "ADD INDEX or CREATE INDEX, not unique",
	AddUniqueIndex:      "ADD UNIQUE INDEX or CREATE UNIQUE INDEX",
	DropIndex:           "DROP INDEX",
	RenameIndex:         "RENAME INDEX",
	HideIndex:           "ALTER INDEX to INVISIBLE or VISIBLE",
	AddPrimaryKey:       "ADD PRIMARY KEY",
	DropPrimaryKey:      "DROP PRIMARY KEY",
	Reindex:             "REINDEX, on PostgreSQL",
	AddColumn:           "ADD COLUMN",
	DropColumn:          "DROP COLUMN",
	RenameColumn:        "RENAME COLUMN",
	ModifyColumn:        "MODIFY COLUMN or CHANGE COLUMN",
	ConvertCollation:    "CONVERT TO CHARACTER SET",
	AddPartition:        "ADD PARTITION",
	CoalescePartition:   "COALESCE PARTITION",
	DropPartition:       "DROP PARTITION",
	TruncatePartition:   "TRUNCATE PARTITION",
	ReorganizePartition: "REORGANIZE PARTITION",
	ExchangePartition:   "EXCHANGE PARTITION",
	Repartition:         "ALTER TABLE with PARTITION BY",
	RemovePartitioning:  "REMOVE PARTITIONING",
	AddConstraint:       "ADD CHECK or ADD FOREIGN KEY, or ALTER CHECK to ENFORCED",
	DropConstraint:      "DROP CHECK or DROP FOREIGN KEY, or ALTER CHECK to NOT ENFORCED",
	AlterDefault:        "ALTER COLUMN with SET DEFAULT or DROP DEFAULT",
	AddPartialIndex:     "ADD INDEX with a WHERE",
	WithoutValidation:   "EXCHANGE PARTITION WITHOUT VALIDATION",
	RenameTables:        "RENAME TABLE of several tables",
	DropTables:          "DROP TABLE of several tables",

	MultiChange:  "several changes in one ALTER TABLE, a multi-schema change",
	JobVariables: "session variables that a job runs with",

	Partitions:            "a partitioned table",
	UniqueKey:             "a table that is created with a UNIQUE key",
	GlobalIndex:           "a GLOBAL index on a partitioned table",
	PrefixIndex:           "an index on the first characters of a column",
	CompositeIndex:        "an index on several columns",
	ExpressionIndex:       "an index on an expression",
	MultiValuedIndex:      "an index on the members of a JSON array",
	GeneratedColumn:       "a VIRTUAL or STORED generated column",
	Collation:             "the collation utf8mb4_general_ci",
	AutoIncrement:         "an AUTO_INCREMENT column",
	AutoRandom:            "an AUTO_RANDOM column",
	ShardRowID:            "SHARD_ROW_ID_BITS",
	ExpressionDefault:     "a DEFAULT that is an expression or the time",
	OnUpdate:              "ON UPDATE CURRENT_TIMESTAMP",
	OtherCollation:        "any other charset or collation than utf8mb4_bin and utf8mb4_general_ci",
	Check:                 "a CHECK constraint",
	ForeignKey:            "a FOREIGN KEY",
	ForeignKeyAction:      "a foreign key with CASCADE, SET NULL or SET DEFAULT",
	PartialIndex:          "an index with a WHERE",
	NonUniqueGlobalIndex:  "a GLOBAL index that is not unique",
	KeyPartitions:         "PARTITION BY KEY",
	ExpressionPartitions:  "partitioning by an expression",
	MultiColumnPartitions: "partitioning by several columns",

	Decimal:   "DECIMAL or NUMERIC",
	Datetime:  "DATETIME",
	JSON:      "JSON",
	Date:      "DATE",
	Time:      "TIME",
	Timestamp: "TIMESTAMP",
	Float:     "FLOAT",
	Double:    "DOUBLE or REAL",
	Bit:       "BIT",
	Binary:    "BINARY or VARBINARY",
	Text:      "TEXT, of any size",
	Blob:      "BLOB, of any size",
	Enum:      "ENUM",
	SetType:   "SET",

	BoundValue:    "an end of a type's range, such as 127",
	RoundingValue: "a fraction that a conversion may round",
	TrailingSpace: "a string that ends in a space",
	NonASCII:      "a string with characters outside ASCII",
	ZeroDate:      "the date 0000-00-00",

	Insert:          "INSERT",
	Replace:         "REPLACE",
	InsertIgnore:    "INSERT IGNORE",
	Upsert:          "INSERT with ON DUPLICATE KEY UPDATE",
	Update:          "UPDATE",
	Delete:          "DELETE",
	Select:          "SELECT",
	IndexRead:       "a statement with FORCE INDEX or USE INDEX",
	ForUpdate:       "SELECT with FOR UPDATE",
	Prepared:        "PREPARE and EXECUTE, with the plan cache",
	BinaryPrepared:  "a statement that is prepared in the binary protocol",
	Transaction:     "BEGIN, and then COMMIT or ROLLBACK",
	Optimistic:      "BEGIN OPTIMISTIC",
	ReadCommitted:   "the isolation level READ COMMITTED",
	Vacuum:          "VACUUM, on PostgreSQL",
	TwoPhase:        "PREPARE TRANSACTION, on PostgreSQL",
	Analyze:         "ANALYZE TABLE",
	InsertSelect:    "INSERT or REPLACE from a SELECT",
	UpdateIgnore:    "UPDATE IGNORE",
	MultiTableWrite: "an UPDATE or a DELETE with a JOIN",
	Savepoint:       "SAVEPOINT, and ROLLBACK TO it",
	Limit:           "a statement with a LIMIT",
	LazyUniqueness:  "unique keys that are checked only at COMMIT",
	NonStrict:       "an sql_mode that is not strict",
	TimeZone:        "a session's own time_zone",
}
