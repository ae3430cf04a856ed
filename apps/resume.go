package apps

import (
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/tandemrt/tandem/checkpoint"
	"github.com/tandemrt/tandem/internal/format/yamlfile"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/safefile"
)

// Resume makes the app's one run save a checkpoint at path, as often as every says,
// and go on from the checkpoint that is there, if any. Call it before Step. It
// returns the file, which the caller removes once the outputs are safe, and says
// where the run will start, or "" if there is no checkpoint. It refuses one that was
// saved with other kernels or inputs.
func (a *App) Resume(ctx context.Context, path string, every time.Duration) (file *checkpoint.File, where string, err error) {
	if err := safefile.Probe(filepath.Dir(path)); err != nil {
		return nil, "", invalid.Errorf("no checkpoint can be saved: %w", err)
	}
	if err := a.CheckReplaceable(path); err != nil {
		return nil, "", fmt.Errorf("the checkpoint %w", err)
	}
	file = &checkpoint.File{Path: path, Job: a.job(), Inputs: map[string]string{}, Every: every}
	for _, in := range a.file.Inputs() {
		if file.Inputs[in.Name], err = in.Digest(ctx); err != nil {
			return nil, "", err
		}
	}
	if where, err = a.file.Resume(ctx, file); err == nil && a.facts != nil {
		err = a.describeCheckpoint(ctx, path)
	}
	return file, where, err
}

// job tells the app, its settings and its matrices from others.
func (a *App) job() string {
	text := sha256.Sum256([]byte(yamlfile.Normalize(a.text)))
	job := fmt.Sprintf("app file %.6x, seed %d, %s", text[:], a.options.Seed, strings.Join(a.file.Settings(), " "))
	return strings.Join(append([]string{job}, a.file.Structures()...), ", ")
}
