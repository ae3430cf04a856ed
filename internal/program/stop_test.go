package program_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

// Were the launch not stopped, Close would take hours.
func TestALaunchStopsThoughItsItemsTurnLong(t *testing.T) {
	for name, options := range map[string][]tandem.Option{"go": nil, "c": Compiled(t)} {
		t.Run(name, func(t *testing.T) {
			const n = 1 << 22
			rt, out := Open(t, options...), array.New[int32](n)
			Must(t, rt.Run(t.Context(), k.Chase(out, array.From(Tabulate(n, func(int) int32 { return -1 })))))
			long := array.From(Tabulate(n, func(i int) int32 {
				if i < 1000 || i == n-1 {
					return -1
				}
				return int32(i + 1)
			}))
			ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
			defer cancel()
			if err := rt.Run(ctx, k.Chase(out, long)); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v", err)
			}
		})
	}
}
