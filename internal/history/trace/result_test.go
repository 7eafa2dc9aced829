package trace

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestABinaryCellKeepsItsBytes(t *testing.T) {
	row := Row{{Text: "\xff\x00"}, {Text: "\x01é"}, {Text: "x'ff00'"}, {}, {Null: true}}
	data, err := json.Marshal(row)
	require.NoError(t, err)
	require.JSONEq(t, `[{"base64": "/wA="}, "\u0001é", "x'ff00'", "", null]`, string(data))
	var loaded Row
	require.NoError(t, json.Unmarshal(data, &loaded))
	require.Equal(t, row, loaded)
	require.Equal(t, "(x'ff00', '\x01é', 'x''ff00''', '', NULL)", row.String())
	require.Error(t, json.Unmarshal([]byte(`[{"base64": "?"}]`), &loaded))
}
