package apps

import (
	"context"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// Fill gives the arrays of an app that was loaded Unfilled to a runtime, and then their
// first values, within that runtime's tandem.HostMemory.
func (a *App) Fill(ctx context.Context, rt *tandem.Runtime) error {
	err := a.file.Fill(ctx, rt)
	a.filled = err == nil
	return err
}

// WriteBack replaces the files of the backed arrays that are new or have changed, and
// returns their paths. No file is replaced until all the new ones are on the disk. Call it
// last: what was never read from a file cannot be read once that is replaced.
func (a *App) WriteBack(ctx context.Context) ([]string, error) {
	if err := a.checkFilled(); err != nil {
		return nil, err
	}
	return a.file.WriteBack(ctx, a.node(ctx))
}

// locking returns a step that keeps other runs from the backed files, until WriteBack or Free.
func (a *App) locking() tandem.Step {
	return tandem.Later(tandem.Seq(), func(ctx context.Context) (tandem.Step, error) {
		return tandem.Seq(), a.file.Lock(ctx, cluster.Of(ctx))
	})
}

// releaseOutputs takes them from under a runtime's limit, for a check that needs them whole.
func (a *App) releaseOutputs(ctx context.Context) error {
	for _, o := range a.file.Outputs() {
		if err := o.Detach(ctx); err != nil {
			return err
		}
	}
	return nil
}
