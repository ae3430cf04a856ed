// Package checkpoint saves a set of arrays periodically, so that a killed loop can
// resume. The meaning of a position is up to the caller; usually it is the number
// of completed rounds.
package checkpoint

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/safefile"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// File is where one job keeps its checkpoint. It is for one run at a time, and must
// not be copied once it is in use.
type File struct {
	Path string
	// Job identifies the job, for example by its parameters. Restore refuses a
	// checkpoint that was saved with a different Job.
	Job string
	// Inputs maps the name of each input to a fingerprint, such as the Digest of a file.
	// Restore refuses a checkpoint that was saved with different Inputs.
	Inputs map[string]string
	// Every is the minimum time between the saves of Step. If it is 0, every Step saves.
	Every time.Duration

	saved, looked time.Time
	// Step waits for the arrays only on every stride-th call.
	turns, stride int
}

// Save waits for the work that writes the arrays, and then replaces the file
// whole. If it fails or is killed, the earlier checkpoint stays. Among ranks, all call it and
// the first writes.
func (f *File) Save(ctx context.Context, position int, arrays ...array.Any) error {
	m, err := f.describe(position, arrays)
	if err != nil {
		return err
	}
	var batch safefile.Batch
	defer batch.Discard()
	node := nodeOf(ctx, arrays)
	if err := node.AddFile(ctx, &batch, f.Path, func(ctx context.Context, w io.Writer) error { return write(ctx, w, m, arrays) }); err != nil {
		return err
	}
	return node.Commit(ctx, &batch)
}

func nodeOf(ctx context.Context, arrays []array.Any) *cluster.Node {
	views := make([]*data.View, len(arrays))
	for i, a := range arrays {
		views[i] = data.ViewOf(a)
	}
	return cluster.Of(ctx, views...)
}

// Restore gives the arrays, which must match those of Save in order, type and
// shape, their saved elements, and returns the position. With no file it returns
// 0. A file that is damaged or another job's is an error, and changes no array.
func (f *File) Restore(ctx context.Context, arrays ...array.Any) (position int, err error) {
	want, err := f.describe(0, arrays)
	if err != nil {
		return 0, err
	}
	position, err = read(ctx, f.Path, want, arrays)
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	return position, err
}

// Remove deletes the checkpoint, if there is one. Call it once the results are safe.
func (f *File) Remove() error {
	if err := os.Remove(f.Path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// Step calls Save when its turn comes, if Every has passed since the last save or
// the first turn. Plans ignore it, and it moves no data unless it saves.
func (f *File) Step(position int, arrays ...array.Any) tandem.Step {
	return tandem.Later(tandem.Seq(), func(ctx context.Context) (tandem.Step, error) {
		due, err := f.due(ctx, arrays)
		if due && err == nil {
			err = f.Save(ctx, position, arrays...)
			f.saved = time.Now()
		}
		return tandem.Seq(), err
	})
}

const (
	checksPerSave = 8
	maxStride     = 64
)

// due waits for the work before it reads the clock, since steps are submitted far ahead.
// That drains the pipeline, so it checks less often when rounds are short.
func (f *File) due(ctx context.Context, arrays []array.Any) (bool, error) {
	if f.saved.IsZero() {
		f.saved = time.Now()
	}
	if f.turns++; f.Every <= 0 || f.turns < f.stride {
		return f.Every <= 0, nil
	}
	for _, a := range arrays {
		if err := wait(ctx, a); err != nil {
			return false, err
		}
	}
	// Among ranks, the first one's clock counts.
	type look struct{ Soon, Due bool }
	now := time.Now()
	seen, err := cluster.OnFirst(ctx, nodeOf(ctx, arrays), "timing a checkpoint", nil, func(context.Context) (look, error) {
		return look{now.Sub(f.looked) < f.Every/checksPerSave, now.Sub(f.saved) >= f.Every}, nil
	})
	if seen.Soon {
		f.stride = min(2*f.stride, maxStride)
	} else {
		f.stride = 1
	}
	f.turns, f.looked = 0, now
	return seen.Due, err
}
