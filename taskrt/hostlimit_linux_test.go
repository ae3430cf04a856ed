package taskrt_test

import (
	"errors"
	"syscall"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/testenv"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

// A limit on the size of files fails a write half-way, as a full disk does.
func TestAFullSpillFolderIsNamedAndLosesNothing(t *testing.T) {
	if !testenv.Subprocess(t) {
		return
	}
	const tile = 1024
	dir := t.TempDir()
	rt, tiles := Open(t, tandem.HostMemory(8*tile), tandem.Spill(dir)), array.New[int32](20*tile).Tiled(tile)
	var earlier syscall.Rlimit
	Must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &earlier))
	Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: 18 * tile, Max: earlier.Max}))
	defer func() { Must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &earlier)) }()
	var err error
	done := 0
	for ; err == nil && done < 20; done++ {
		err = rt.Run(t.Context(), k.Count(tiles.Tile(done)))
	}
	if WantError(t, err, "spill folder "+dir); !errors.Is(err, syscall.EFBIG) || done < 5 {
		t.Fatalf("tile %d: %v", done-1, err)
	}
	Must(t, rt.Close())
	for i := range done - 1 {
		WantElements(t, tiles.Tile(i), UpTo(tile))
	}
}
