package appfile

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/checkpoint"
	"github.com/tandemrt/tandem/internal/format/yamlfile"
	"github.com/tandemrt/tandem/internal/safefile"
	"github.com/tandemrt/tandem/internal/translate/clsource"
)

// Input is a file that an app reads beside its own: data, a kernel's source, or what that includes.
type Input struct {
	// Name is relative to the app file, and Path as this process finds it.
	Name, Path string
	// arrays were read from the file, which holds nothing else.
	arrays []string
	opened fs.FileInfo // of a data file, before it was read
	digest string      // once it is known
}

// Inputs lists the inputs in the order in which they were read.
func (a *App) Inputs() []*Input { return a.inputs }

func (a *App) input(path string) *Input {
	if i := slices.IndexFunc(a.inputs, func(in *Input) bool { return in.Path == path }); i >= 0 {
		return a.inputs[i]
	}
	name, err := filepath.Rel(filepath.Dir(a.file), path)
	if err != nil || filepath.IsAbs(path) && !filepath.IsLocal(name) {
		name = path
	}
	a.inputs = append(a.inputs, &Input{Name: filepath.ToSlash(name), Path: path})
	return a.inputs[len(a.inputs)-1]
}

// readSource reads a kernel's source or a header, and lists it as an input.
func (a *App) readSource(path string) ([]byte, error) {
	text, err := yamlfile.ReadText(path)
	if err == nil {
		a.input(path).digest = TextDigest(text)
	}
	return text, err
}

// addIncludes lists a kernel's file and its headers, which only the preprocessor can find.
func (a *App) addIncludes(language clsource.Language, f tandem.KernelFile) error {
	_, err := clsource.Load(clsource.Source{
		Language: language, Dir: f.Dir, Path: f.Path, Entry: f.Entry, Defines: f.Defines, Include: f.Include, Options: f.Options,
		Read: func(path string) ([]byte, error) {
			if _, err := os.Stat(path); err != nil {
				return nil, err
			}
			return a.readSource(path)
		},
	})
	return err
}

// TextDigest describes a text, whatever its encoding and its line ends.
func TextDigest(text []byte) string {
	return fmt.Sprintf("a text with checksum %.16x", sha256.Sum256([]byte(yamlfile.Normalize(text))))
}

// Digest describes all of the file as the app has read it.
func (in *Input) Digest(ctx context.Context) (string, error) {
	if in.digest != "" {
		return in.digest, nil
	}
	digest, err := checkpoint.Digest(ctx, in.Path)
	if err != nil {
		return "", err
	}
	if now, _ := os.Stat(in.Path); !safefile.Unchanged(in.opened, now) { // a file that is gone has changed
		return "", place{File: in.Path}.Errorf("the file has changed since it was opened")
	}
	in.digest = digest
	return digest, nil
}

// CheckReplaceable returns an error if path is, by any name, a file that the app uses.
// The output with a name, if that is not "", may replace the file that its array came from.
func (a *App) CheckReplaceable(path, output string) error {
	if backed := a.BackedBy(path); backed != "" && backed != output {
		return fmt.Errorf("would replace %s, which backs array %s", path, backed)
	}
	for _, in := range a.inputs {
		if safefile.Same(path, in.Path) && !slices.Contains(in.arrays, output) {
			return fmt.Errorf("would replace %s, which %s reads", in.Path, a.file)
		}
	}
	return nil
}
