package cluster

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/program"
	"github.com/tandemrt/tandem/internal/safefile"
)

// This file is for what only the first rank does, such as writing a job's files. All ranks
// make these calls, and the node may be nil, for a process that is alone.

// AddFile adds a file to the first rank's batch. write is called on every rank, and must
// read arrays with the context that it gets: they then pass through the first, a part at a time.
func (n *Node) AddFile(ctx context.Context, batch *safefile.Batch, path string, write func(context.Context, io.Writer) error) error {
	if n == nil {
		return batch.Add(path, func(w io.Writer) error { return write(ctx, w) })
	}
	if ctx = OnRank(ctx, 0); n.rank != 0 {
		return n.Fail(WithCause(ctx, write(ctx, io.Discard)))
	}
	return n.Fail(batch.Add(path, func(w io.Writer) error { return write(ctx, w) }))
}

// Any reports whether something holds on any rank.
func (n *Node) Any(ctx context.Context, here bool) (bool, error) {
	if n == nil {
		return here, nil
	}
	all, err := Exchange(ctx, n, "asking all ranks", All, here)
	return slices.Contains(all, true), err
}

// Commit commits the first rank's batch, and returns the outcome on all ranks.
func (n *Node) Commit(ctx context.Context, batch *safefile.Batch) error {
	_, err := OnFirst(ctx, n, "writing files", nil, func(context.Context) (bool, error) { return true, batch.Commit() })
	return err
}

// OnFirst calls f on the first rank, which it gives views to read, and returns its results on all.
func OnFirst[T any](ctx context.Context, n *Node, name string, views []*data.View, f func(context.Context) (T, error)) (T, error) {
	if n == nil {
		return f(ctx)
	}
	var outcome struct {
		Value           T
		Error           string
		Failed, Invalid bool
	}
	err := n.Fail(n.Gather(ctx, nil, program.Gather{Views: views}))
	if err == nil && len(views) > 0 {
		err = n.checkSkips(ctx)
	}
	if err == nil && n.rank == 0 {
		if outcome.Value, err = f(LocalOnly(ctx)); err != nil {
			outcome.Error, outcome.Failed, outcome.Invalid = err.Error(), true, errors.Is(err, invalid.Err)
		}
	}
	all, exchangeErr := Exchange(ctx, n, name, All, outcome)
	switch {
	case exchangeErr != nil:
		return outcome.Value, exchangeErr
	case n.rank != 0 && all[0].Failed:
		err = remoteError(all[0].Error, all[0].Invalid)
	}
	return all[0].Value, err
}
