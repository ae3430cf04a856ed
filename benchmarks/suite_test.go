package benchmarks

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"gopkg.in/yaml.v3"

	"github.com/tandemrt/tandem/apps"
)

const suiteDir = "testdata/programs"

// program is a folder of the suite that results/programs.md describes.
type program struct {
	name, dir string
	// class is a key of maxOfC, which the app file gives as x-suite.
	class string
}

// maxOfC is each class's target for Tandem's time over the C's.
var maxOfC = map[string]string{"ordered": "1.25", "reordered": "1.6", "small": "inf"}

func suite(t testing.TB) (programs []program) {
	root, err := filepath.Abs(suiteDir)
	must(t, err)
	entries, err := os.ReadDir(root)
	must(t, err)
	for _, entry := range entries {
		if !entry.IsDir() || entry.Name() == "__pycache__" {
			continue
		}
		p := program{name: entry.Name(), dir: filepath.Join(root, entry.Name())}
		app := struct {
			Class string `yaml:"x-suite"`
		}{"ordered"}
		must(t, yaml.Unmarshal([]byte(p.read(t, "app.yaml")), &app))
		if p.class = app.Class; maxOfC[p.class] == "" {
			t.Fatalf("%s/app.yaml: x-suite is %q, and must be ordered, reordered or small", p.name, p.class)
		}
		programs = append(programs, p)
	}
	return programs
}

func (p program) read(t testing.TB, file string) string {
	text, err := os.ReadFile(filepath.Join(p.dir, file))
	must(t, err)
	return string(text)
}

// hasPython reports whether peer.py has a version in numba or in jax.
func (p program) hasPython(t testing.TB, library string) bool {
	return strings.Contains(p.read(t, "peer.py"), "\ndef with_"+library+"(")
}

func TestEveryProgramOfTheSuiteIsComplete(t *testing.T) {
	page, err := os.ReadFile("../results/programs.md")
	must(t, err)
	programs, workstation := suite(t), platform(t, "workstation")
	if len(programs) == 0 {
		t.Fatalf("%s has no programs", suiteDir)
	}
	for _, p := range programs {
		t.Run(p.name, func(t *testing.T) {
			app, err := apps.Load(t.Context(), p.dir, apps.Options{ShapesOnly: true})
			must(t, err)
			_, err = workstation.Plan(t.Context(), app.Step())
			must(t, err)
			if n := len(app.Outputs()); n != 1 {
				t.Errorf("app.yaml has %d outputs, but the peers write one", n)
			}
			if !strings.Contains(p.read(t, "peer.c"), "finish(") || !p.hasPython(t, "numba") {
				t.Error("peer.c must end with finish, and peer.py must have with_numba")
			}
			// A program counts in the page's means, so it must be in its tables.
			rows := []string{fmt.Sprintf("<!-- %s/%s %s -->", p.class, p.name, maxOfC[p.class]), fmt.Sprintf("<!-- %s/%s -->", p.class, p.name)}
			if p.class == "reordered" {
				rows = append(rows, fmt.Sprintf("<!-- %s -->", p.name))
			}
			for _, marker := range rows {
				if !strings.Contains(string(page), marker) {
					t.Errorf("results/programs.md has no row with the marker %s", marker)
				}
			}
		})
	}
}
