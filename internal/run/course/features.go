package course

import "github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"

// KindsOf returns the ways in which a server may carry out the job that a feature names.
func KindsOf(job feature.Feature) []Kind {
	switch job {
	case feature.AddIndex, feature.AddUniqueIndex, feature.AddPrimaryKey, feature.AddPartialIndex, feature.Reindex:
		return []Kind{AddIndex}
	case feature.DropIndex, feature.DropPrimaryKey:
		return []Kind{DropIndex}
	case feature.AddColumn:
		return []Kind{AddColumn}
	case feature.DropColumn:
		return []Kind{DropColumn}
	case feature.ModifyColumn:
		return append(TypeChanges(), ForbidNull, Instant)
	case feature.AddPartition:
		return []Kind{AddPartition, Repartition}
	case feature.DropPartition:
		return []Kind{DropPartition}
	case feature.TruncatePartition:
		return []Kind{TruncatePartition}
	case feature.ExchangePartition, feature.WithoutValidation:
		return []Kind{ExchangePartition}
	case feature.CoalescePartition, feature.ReorganizePartition, feature.Repartition, feature.RemovePartitioning:
		return []Kind{Repartition}
	case feature.DropTable, feature.DropTables, feature.TruncateTable, feature.RenameTable, feature.RenameTables:
		return []Kind{WholeTable}
	case feature.AddConstraint:
		return []Kind{AddConstraint, EnforceCheck}
	case feature.DropConstraint:
		return []Kind{DropCheck, Instant}
	default:
		return []Kind{Instant}
	}
}
