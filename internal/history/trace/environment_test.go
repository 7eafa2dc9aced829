package trace

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEnvironmental(t *testing.T) {
	for _, code := range []Code{8247, 8252, 8256, 9001, 9006, 9008, 9010, 9011} {
		require.True(t, (&Error{Code: code}).Environmental(), code)
	}
	for e, want := range map[Error]bool{
		{Internal, "rpc error: code = Unimplemented desc = unknown service import_sstpb.ImportSST"}: true,
		{Internal, "DDL job rollback, error msg: context deadline exceeded"}:                        true,
		{Internal, "rpc error: code = Unknown desc = runtime error: index out of range [2]"}:        false,
		{Internal, "invalid encoded key"}:                                                           false,
		{DuplicateKey, "Duplicate entry 'connection refused' for key 't.u'"}:                        false,
		{WriteConflict, "Write conflict"}:                                                           false,
	} {
		require.Equal(t, want, e.Environmental(), e.String())
	}
}
