package feature_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ddlfuzz/ddlfuzz/internal/scenario/feature"
)

func TestNamesAreReadAsPeopleTypeThem(t *testing.T) {
	set, err := feature.Parse([]string{"MODIFY COLUMN, add_index,", "", " Cancel\r"})
	require.NoError(t, err)
	assert.Equal(t, feature.Of(feature.ModifyColumn, feature.AddIndex, feature.Cancel), set)
}

func TestAnUnknownNameGetsASuggestion(t *testing.T) {
	for typed, want := range map[string]string{
		"modify-colum":         `"modify-column"?`,
		"modify":               `"modify-column"?`,
		"change column":        `"modify-column"?`,
		"create-index":         `"add-index" or "add-unique-index"?`,
		"partition":            `"partitions"?`,
		"check":                `"check-constraint"?`,
		"add-index add-column": `"add-index,add-column"?`,
		"zzzzzzzz":             `"ddlfuzz features" lists them`,
		"-":                    `"ddlfuzz features" lists them`,
	} {
		_, err := feature.Parse([]string{typed})
		assert.ErrorContains(t, err, want, typed)
	}
}

func TestEachFeatureIsDescribedInOneGroup(t *testing.T) {
	var listed feature.Set
	for _, group := range feature.Groups() {
		assert.Empty(t, listed.Intersect(group.Features).List())
		listed = listed.Union(group.Features)
	}
	assert.Equal(t, feature.All(), listed)
	for _, f := range listed.List() {
		assert.NotEmpty(t, f.About(), "%s", f)
	}
}

func TestPrerequisitesAreFollowedToTheEnd(t *testing.T) {
	for _, f := range feature.All().List() {
		needed := feature.Of(f).WithPrerequisites()
		assert.Equal(t, needed, needed.WithPrerequisites(), "%s", f)
	}
	assert.True(t, feature.Of(feature.Partitions).WithDependants().Has(feature.WithoutValidation))
}

func FuzzParse(f *testing.F) {
	f.Add("modify-column, Time_Zone")
	f.Fuzz(func(t *testing.T, typed string) {
		if set, err := feature.Parse([]string{typed}); err == nil {
			again, err := feature.Parse([]string{set.String()})
			require.NoError(t, err)
			assert.Equal(t, set, again)
		}
	})
}
