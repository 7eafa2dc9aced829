package inprocess

import (
	"errors"
	"net"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEachConnectorDialsItsOwnNode(t *testing.T) {
	errFirst, errSecond := errors.New("first"), errors.New("second")
	first, err := newConnector(func() (net.Conn, error) { return nil, errFirst })
	require.NoError(t, err)
	second, err := newConnector(func() (net.Conn, error) { return nil, errSecond })
	require.NoError(t, err)

	_, err = first.Connect(t.Context())
	require.ErrorIs(t, err, errFirst)
	_, err = second.Connect(t.Context())
	require.ErrorIs(t, err, errSecond)
}
