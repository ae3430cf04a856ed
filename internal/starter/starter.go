// Package starter writes a new project: a kernel, an app file that calls it, and a Go program
// that does the same.
package starter

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/safefile"
	"github.com/tandemrt/tandem/internal/schemas"
	"github.com/tandemrt/tandem/internal/translate/gen"
)

// The templates end in .txt, so that they are no package of this module.
//
//go:embed files
var templates embed.FS

const (
	module    = "github.com/tandemrt/tandem"
	goVersion = "1.26.0"
	generated = "tandem_gen.go"
)

// Project says what to write.
type Project struct {
	Dir string
	// Version is that of Tandem for go.mod to require, if it can be fetched.
	Version string
	// Checkout, if set, is a folder of Tandem's source to build against instead.
	Checkout string
}

// Started is what was written, and the commands that run it from inside its folder.
type Started struct {
	Files, Commands []string
	// Unversioned is set if nothing says which Tandem the Go program is to use.
	Unversioned bool
}

// Write replaces no file, and leaves none of its own if it fails.
func (p Project) Write() (s Started, err error) {
	if p.Dir == "" {
		return s, invalid.Errorf("name a folder, or none for the current one")
	}
	files, err := p.files()
	if err != nil {
		return s, err
	}
	s.Files = append(slices.Sorted(maps.Keys(files)), generated)
	if err := p.checkVacant(s.Files); err != nil {
		return s, err
	}
	if err := os.MkdirAll(p.Dir, 0o777); err != nil {
		return s, invalid.Errorf("%w", err)
	}
	for name, text := range files {
		if err == nil {
			err = safefile.WriteBytes(filepath.Join(p.Dir, name), 0o666, text)
		}
	}
	if err == nil {
		_, err = gen.Dir(p.Dir)
	}
	for i := 0; err != nil && i < len(s.Files); i++ {
		_ = os.Remove(filepath.Join(p.Dir, s.Files[i])) // it may never have been written
	}
	s.Commands = []string{"tandem run . --report report.html", "go mod tidy && go run ."}
	if p.Checkout != "" {
		s.Commands[1] = "go run ."
	}
	s.Unversioned = p.Checkout == "" && !fetchable.MatchString(p.Version)
	return s, err
}

func (p Project) checkVacant(names []string) error {
	entries, err := os.ReadDir(p.Dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return invalid.Errorf("%w", err)
	}
	for _, e := range entries {
		if slices.Contains(names, strings.ToLower(e.Name())) || filepath.Ext(e.Name()) == ".go" {
			return invalid.Errorf("%s is in the way: give tandem init the name of a new folder", filepath.Join(p.Dir, e.Name()))
		}
	}
	return nil
}

// fetchable matches the versions that are not those of a changed or an unversioned build.
var fetchable = regexp.MustCompile(`^v\d+\.\d+\.\d+(-[\w.-]+)?$`)

func (p Project) files() (map[string][]byte, error) {
	files := map[string][]byte{}
	entries, err := templates.ReadDir("files")
	for i := 0; i < len(entries) && err == nil; i++ {
		files[strings.TrimSuffix(entries[i].Name(), ".txt")], err = templates.ReadFile("files/" + entries[i].Name())
	}
	if err == nil {
		files["app.schema.json"], err = schemas.Files.ReadFile("app.schema.json")
	}
	files["go.mod"] = fmt.Appendf(nil, "module example.com/plate\n\ngo %s\n\ntool %s/cmd/tandem\n", goVersion, module)
	switch {
	case err != nil:
	case p.Checkout != "":
		files["go.work"], err = workspace(p.Checkout)
	case fetchable.MatchString(p.Version):
		files["go.mod"] = fmt.Appendf(files["go.mod"], "\nrequire %s %s\n", module, p.Version)
	}
	return files, err
}

func workspace(checkout string) ([]byte, error) {
	text, err := os.ReadFile(filepath.Join(checkout, "go.mod"))
	if err != nil || !slices.Contains(strings.Split(strings.ReplaceAll(string(text), "\r", ""), "\n"), "module "+module) {
		return nil, invalid.Errorf("%s is not Tandem's source: it has no go.mod of %s", checkout, module)
	}
	path, err := filepath.Abs(checkout)
	return fmt.Appendf(nil, "go %s\n\nuse (\n\t.\n\t%q\n)\n", goVersion, filepath.ToSlash(path)), err
}
