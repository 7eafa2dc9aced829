package tidb_test

import (
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/run/course"
	"github.com/ddlfuzz/ddlfuzz/internal/run/opaque"
	"github.com/ddlfuzz/ddlfuzz/internal/scenario/script"
)

func TestCoursesAreLearnt(t *testing.T) {
	learnt := opaque.Unwrap(open(t, realSpec(t))).Info().Courses
	for kind, c := range learnt {
		t.Log(kind, c)
	}
	require.Subset(t, learnt[course.AddIndex], course.Course{script.DeleteOnly, script.WriteOnly, script.Backfill, script.Public})
	if os.Getenv("DDLFUZZ_TEST_TIDB_BUILD") != "tidb-2026-04" {
		return
	}
	build := course.Course{script.DeleteOnly, script.WriteOnly, script.Backfill, script.BeforeMerge, script.Merge, script.Merged, script.Public}
	rebuild := slices.Concat(build, course.Course{script.OldDeleteOnly})
	for kind, want := range map[course.Kind]course.Course{
		course.AddIndex:         build,
		course.ConvertIndexed:   rebuild,
		course.ToVarcharIndexed: rebuild,
		course.ToCharIndexed:    append(course.Course{script.Precheck}, rebuild...),
		course.Convert:          {script.DeleteOnly, script.WriteOnly, script.Backfill, script.Public, script.OldDeleteOnly},
		course.ToChar:           {script.Precheck, script.Public},
		course.NarrowIndexed:    {script.WriteOnly, script.Public},
		course.SeveralInstant:   {script.Ready, script.Public},
	} {
		require.Equal(t, want, learnt[kind], "kind %d", kind)
	}
}
