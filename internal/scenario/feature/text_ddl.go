package feature

import (
	"slices"
	"strings"

	"github.com/ddlfuzz/ddlfuzz/internal/sql/words"
)

// ofDefinition returns what a schema change shows in its words.
func ofDefinition(l words.List) Set {
	several := len(items(l)) > 1
	switch {
	case l.Starts("create table", "create temporary table", "create global temporary table"):
		body, options := brackets(l)
		set := ofOptions(options).Union(ofPartitioning(options)).With(CreateTable)
		for _, element := range items(body) {
			set = set.Union(ofElement(element)).Union(when(element.Has("unique"), UniqueKey))
		}
		return set
	case l.Starts("create index", "create unique index"):
		return ofAddition(l[1:])
	case l.Starts("drop index"):
		return Of(DropIndex)
	case l.Starts("drop table", "drop tables"):
		return when(several, DropTables).With(DropTable)
	case l.Starts("rename table", "rename tables"):
		return when(several, RenameTables).With(RenameTable)
	case l.Starts("truncate"):
		return Of(TruncateTable)
	case l.Starts("alter table"):
		if l = skip(l, 3); l.Starts(".") {
			l = skip(l, 2)
		}
		return ofClauses(l)
	}
	return Set{}
}

func ofClauses(l words.List) Set {
	if l.Starts("drop partition", "truncate partition", "reorganize partition") {
		return ofClause(l) // its commas part the names of partitions
	}
	clauses := slices.DeleteFunc(items(l), func(c words.List) bool { return c.Starts("algorithm", "lock") })
	set := when(len(clauses) > 1, MultiChange)
	for _, c := range clauses {
		set = set.Union(ofClause(c))
	}
	return set
}

// plainClauses holds the clauses that their first words describe whole. The first that fits counts.
var plainClauses = [...]struct {
	starts  []string
	feature Feature
}{
	{[]string{"add partition"}, AddPartition},
	{[]string{"coalesce partition"}, CoalescePartition},
	{[]string{"drop partition"}, DropPartition},
	{[]string{"truncate partition"}, TruncatePartition},
	{[]string{"reorganize partition"}, ReorganizePartition},
	{[]string{"remove partitioning"}, RemovePartitioning},
	{[]string{"drop primary key"}, DropPrimaryKey},
	{[]string{"drop index", "drop key"}, DropIndex},
	{[]string{"drop check", "drop constraint", "drop foreign key"}, DropConstraint},
	{[]string{"drop"}, DropColumn},
	{[]string{"rename index", "rename key"}, RenameIndex},
	{[]string{"rename column"}, RenameColumn},
	{[]string{"rename"}, RenameTable},
	{[]string{"alter index"}, HideIndex},
}

func ofClause(l words.List) Set {
	for _, plain := range plainClauses {
		if l.Starts(plain.starts...) {
			return Of(plain.feature)
		}
	}
	switch {
	case l.Starts("add"):
		return ofAddition(l[1:])
	case l.Starts("modify"):
		return ofColumnText(afterColumn(l[1:])).With(ModifyColumn)
	case l.Starts("change"):
		return ofColumnText(skip(afterColumn(l[1:]), 1)).With(ModifyColumn)
	case l.Starts("alter check", "alter constraint") && l.Has("not enforced"):
		return Of(DropConstraint)
	case l.Starts("alter check", "alter constraint"):
		return Of(AddConstraint)
	case l.Starts("alter") && l.Has("set default", "drop default"):
		return when(hasExpressionDefault(l), ExpressionDefault).With(AlterDefault)
	case l.Starts("convert to"):
		return ofOptions(l).With(ConvertCollation)
	case l.Starts("exchange partition"):
		return when(l.Has("without validation"), WithoutValidation).With(ExchangePartition)
	case l.Starts("partition by"):
		return ofPartitioning(l).With(Repartition)
	}
	return ofOptions(l)
}

// afterColumn drops the words that may stand before a column's name.
func afterColumn(l words.List) words.List {
	for l.Starts("column", "if", "not", "exists", "(") {
		l = l[1:]
	}
	return l
}

func ofAddition(l words.List) Set {
	set := ofElement(l)
	set = set.Union(when(set.Has(PartialIndex), AddPartialIndex))
	switch {
	case !isKey(l):
		return ofColumnText(afterColumn(l)).With(AddColumn)
	case set.Has(Check), set.Has(ForeignKey):
		return set.With(AddConstraint)
	case l.Has("primary key"):
		return set.With(AddPrimaryKey)
	case l.Has("unique"):
		return set.With(AddUniqueIndex)
	}
	return set.With(AddIndex)
}

func isKey(l words.List) bool {
	return l.Starts("constraint", "check", "foreign key", "primary key", "unique", "key", "index")
}

// ofElement describes a column, an index or a constraint.
func ofElement(l words.List) Set {
	switch {
	case !isKey(l):
		return ofColumnText(l)
	case l.Has("check ("):
		return Of(Check)
	case l.Has("foreign key"):
		return when(l.Has("cascade", "set null", "set default"), ForeignKeyAction).With(ForeignKey)
	}
	inside, options := brackets(l)
	parts, global := items(inside), options.Has("global")
	set := when(len(parts) > 1, CompositeIndex).Union(when(options.Has("where"), PartialIndex)).
		Union(when(options.Has("invisible"), HideIndex)).Union(when(global, GlobalIndex)).
		Union(when(global && !l.Has("unique", "primary key"), NonUniqueGlobalIndex))
	for _, part := range parts {
		switch {
		case part.Has("array )"):
			set = set.With(MultiValuedIndex)
		case part.Starts("("):
			set = set.With(ExpressionIndex)
		case part.Has("("):
			set = set.With(PrefixIndex)
		}
	}
	return set
}

var typeWords = map[string]Feature{
	"decimal": Decimal, "numeric": Decimal, "datetime": Datetime, "json": JSON, "date": Date, "time": Time, "timestamp": Timestamp,
	"float": Float, "double": Double, "real": Double, "bit": Bit, "binary": Binary, "varbinary": Binary, "enum": Enum, "set": SetType,
	"tinytext": Text, "text": Text, "mediumtext": Text, "longtext": Text, "tinyblob": Blob, "blob": Blob, "mediumblob": Blob, "longblob": Blob,
}

// ofColumnText describes a column, from its name on.
func ofColumnText(l words.List) Set {
	if len(l) < 2 {
		return Set{}
	}
	kind, named := typeWords[l[1].Text]
	l = l[2:]
	return when(named, kind).Union(ofOptions(l)).Union(when(l.Has("as ("), GeneratedColumn)).Union(when(l.Has("check ("), Check)).
		Union(when(hasExpressionDefault(l), ExpressionDefault)).Union(when(l.Has("on update") && !l.Has("references"), OnUpdate))
}

func hasExpressionDefault(l words.List) bool {
	return l.Has("default (", "default current_timestamp", "default now", "default current_date", "default localtime", "default localtimestamp")
}

// ofOptions describes the options of a table or a column.
func ofOptions(l words.List) Set {
	set := when(l.Has("auto_increment"), AutoIncrement).Union(when(l.Has("auto_random", "auto_random_base"), AutoRandom)).
		Union(when(l.Has("shard_row_id_bits"), ShardRowID))
	for i, w := range l {
		value := skip(l, i+1)
		if !w.Is("collate", "charset") && !l[i:].Starts("character set") {
			continue
		}
		for value.Starts("set", "=") {
			value = value[1:]
		}
		if len(value) > 0 {
			set = set.Union(ofCollation(strings.Trim(strings.ToLower(value[0].Text), `'"`)))
		}
	}
	return set
}

func ofCollation(name string) Set {
	switch name {
	case "utf8mb4", "utf8mb4_bin":
		return Set{}
	case "utf8mb4_general_ci":
		return Of(Collation)
	}
	return Of(OtherCollation)
}

func ofPartitioning(l words.List) Set {
	at := l.Index("partition by")
	if at < 0 {
		return Set{}
	}
	l = l[at+2:]
	by, rest := brackets(l)
	several := len(items(by)) > 1
	return when(l.Starts("key", "linear key"), KeyPartitions).Union(when(several, MultiColumnPartitions)).
		Union(when(!several && len(by) > 1, ExpressionPartitions)).Union(when(rest.Has("global"), GlobalIndex)).With(Partitions)
}
