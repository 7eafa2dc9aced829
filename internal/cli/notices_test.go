package cli

import (
	"bytes"
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOnlyASlowCleanupAfterCtrlCIsAnnounced(t *testing.T) {
	for takes, want := range map[time.Duration]string{time.Second: "^$", 5 * time.Second: "^interrupted; waiting to clean up on X"} {
		synctest.Test(t, func(t *testing.T) {
			var out bytes.Buffer
			ctx, interrupt := context.WithCancel(t.Context())
			stop := (&notices{out: &out}).afterInterrupt(ctx, "X")
			interrupt()
			time.Sleep(takes)
			stop()
			synctest.Wait()
			assert.Regexp(t, want, out.String())
		})
	}
}
