package apps

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/checkpoint"
	"github.com/tandemrt/tandem/internal/appfile"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/taskrt/cluster"
)

// describe lists what the ranks must have loaded alike, with causes before their effects.
func (a *App) describe(ctx context.Context) error {
	a.facts = []cluster.Fact{
		{What: "the app", Is: a.Name()},
		{What: "the app file", Is: appfile.TextDigest(a.text)},
		{What: "the seed", Is: fmt.Sprint(a.options.Seed)},
	}
	for _, setting := range a.file.Settings() {
		name, value, _ := strings.Cut(setting, "=")
		a.facts = append(a.facts, cluster.Fact{What: "the param " + name, Is: value})
	}
	for _, in := range a.file.Inputs() {
		is, err := in.Digest(ctx)
		if err != nil {
			return err
		}
		a.facts = append(a.facts, cluster.Fact{What: "the file " + in.Name, Is: is})
	}
	return nil
}

func (a *App) describeCheckpoint(ctx context.Context, path string) error {
	is, err := checkpoint.Digest(ctx, path)
	if errors.Is(err, fs.ErrNotExist) {
		is, err = "not yet written", nil
	}
	a.facts = append(a.facts, cluster.Fact{What: "the checkpoint " + filepath.Base(path), Is: is})
	return err
}

// sameOnAllRanks returns a step that compares what the ranks have loaded. Their steps would
// not show a difference in first values, which each computes or reads only in part.
func (a *App) sameOnAllRanks() tandem.Step {
	return tandem.Later(tandem.Seq(), func(ctx context.Context) (tandem.Step, error) {
		if node := cluster.Of(ctx); node != nil {
			return tandem.Seq(), node.Agree(ctx, a.facts)
		}
		return tandem.Seq(), nil
	})
}

// node returns that of the rank which has run the app, or nil in a process that is alone.
func (a *App) node(ctx context.Context) *cluster.Node {
	return cluster.Of(ctx, viewsOf(a.file.Arrays())...)
}

// viewsOf goes by name, so that the order is the same on every rank.
func viewsOf(arrays map[string]array.Any) (views []*data.View) {
	for _, name := range slices.Sorted(maps.Keys(arrays)) {
		views = append(views, data.ViewOf(arrays[name]))
	}
	return views
}
