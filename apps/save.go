package apps

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/safefile"
)

// Save writes each output as NAME.npy in a folder that exists, and returns the
// paths. No earlier file is replaced until all the new ones are on the disk. An output
// whose path is that of its own backed file is left to WriteBack. One that would replace
// any input but its own array's is an error. Among ranks, all call it and the first writes.
func (a *App) Save(ctx context.Context, dir string) ([]string, error) {
	if err := a.checkFilled(); err != nil {
		return nil, err
	}
	paths, err := a.outputPaths(dir)
	if err != nil {
		return nil, err
	}
	var batch safefile.Batch
	defer batch.Discard()
	node := a.node(ctx)
	var saved []string
	for i, o := range a.file.Outputs() {
		if a.file.BackedBy(paths[i]) == o.Name {
			continue
		}
		if err := a.file.Release(ctx, paths[i]); err != nil {
			return nil, err
		}
		if err := node.AddFile(ctx, &batch, paths[i], o.WriteNPY); err != nil {
			return nil, err
		}
		saved = append(saved, paths[i])
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := node.Commit(ctx, &batch); err != nil {
		return nil, err
	}
	return saved, nil
}

// CheckSavable returns an error if dir takes no new files, or cannot hold the
// outputs' names. Save would say so too, but only after the run.
func (a *App) CheckSavable(dir string) error {
	if _, err := a.outputPaths(dir); err != nil {
		return err
	}
	return safefile.Probe(dir)
}

// CheckReplaceable returns an error if path is, by any name, a file that the app uses: its own,
// a data file, a kernel's source or a header. The text goes on from what would be written
// there, as in "would replace x.npy, …".
func (a *App) CheckReplaceable(path string) error {
	if err := a.checkReplaceable(path, ""); err != nil {
		return invalid.Errorf("%w; name another file", err)
	}
	return nil
}

func (a *App) checkReplaceable(path, output string) error {
	if a.folder == nil && safefile.Same(path, a.path) {
		return fmt.Errorf("would replace the app file %s", a.path)
	}
	return a.file.CheckReplaceable(path, output)
}

func (a *App) outputPaths(dir string) ([]string, error) {
	var paths []string
	folded := map[string]string{}
	for _, o := range a.file.Outputs() {
		name := o.Name + ".npy"
		if !filepath.IsLocal(name) { // such as nul.npy on Windows
			return nil, fmt.Errorf("%s cannot be a file's name on this system; rename the output", name)
		}
		if other, ok := folded[strings.ToLower(name)]; ok && ignoresCase(dir) {
			return nil, fmt.Errorf("%s and %s are one file in %s; rename one of the outputs", other, name, dir)
		}
		path := filepath.Join(dir, name)
		if err := a.checkReplaceable(path, o.Name); err != nil {
			return nil, invalid.Errorf("output %s %w; choose another folder", o.Name, err)
		}
		folded[strings.ToLower(name)], paths = name, append(paths, path)
	}
	return paths, nil
}

func ignoresCase(dir string) bool {
	f, err := os.CreateTemp(dir, ".tandem-")
	if err != nil {
		return false // no output can be written there either
	}
	_, err = os.Stat(filepath.Join(dir, strings.ToUpper(filepath.Base(f.Name()))))
	_, _ = f.Close(), os.Remove(f.Name()) // at worst, an empty file stays
	return err == nil
}
