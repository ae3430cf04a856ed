package tandem_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

// layers lists the folders from the top down, as docs/design.md does. An entry
// stands for the folders below it too, unless they have one of their own.
var layers = [][]string{
	{"cmd", "api", "benchmarks"},
	{"internal/report", "internal/starter"},
	{"apps"},
	{"internal/appfile", "internal/taskbench", "internal/testkernels", "internal/samples", "internal/translate/gen/corpus"},
	{"arrayfile"},
	{"linalg", "checkpoint", "internal/format/npy", "internal/format/mtx", "internal/format/csv", "internal/translate/gen"},
	{"."},
	{"internal/run"},
	{"profile/platform", "internal/report/page", "internal/schemas"},
	{"analyze"},
	{"internal/lower"},
	{"partition"},
	{"profile"},
	{"taskrt/sim"},
	{"taskrt/cluster", "taskrt/steal"},
	{"internal/program"},
	{"taskrt", "taskrt/bound"},
	{"sched"},
	{"sched/internal/listsched"},
	{"internal/translate/clsource", "internal/translate/access"},
	{"internal/expr"},
	{"array", "internal/translate"},
	{"kernel"},
	{"devices/discover"},
	{"internal/data", "internal/mpi", "internal/testenv"},
	{"devices/devicetest"},
	{"devices/cpu", "devices/opencl", "devices/cuda", "devices/nvml"},
	{"devices/internal"},
	{"devices"},
	{"internal/spill"},
	{"internal/region", "internal/trace", "internal/loader", "internal/host", "internal/numeric", "internal/units"},
	{"internal/format/yamlfile"},
	{"internal/cache", "internal/invalid", "internal/kernelsource", "internal/safefile", "internal/suggest"},
}

func layerOf(dir string) (entry string, depth int) {
	for entry = dir; ; entry = path.Dir(entry) {
		depth = slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, entry) })
		if depth >= 0 || path.Dir(entry) == "." {
			return entry, depth
		}
	}
}

func TestImportsPointDown(t *testing.T) {
	const module = "github.com/tandemrt/tandem"
	checked := 0
	Must(t, fs.WalkDir(os.DirFS("."), ".", func(file string, d fs.DirEntry, err error) error {
		if err == nil && d.IsDir() && (d.Name() == "testdata" || file != "." && d.Name()[0] == '.') {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(file, ".go") || strings.HasSuffix(file, "_test.go") {
			return err
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ImportsOnly)
		Must(t, err)
		entry, depth := layerOf(path.Dir(file))
		if depth < 0 {
			t.Errorf("%s is in no layer", file)
		}
		for _, spec := range parsed.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			if imported == "C" || strings.HasSuffix(imported, "/purego") && entry != "internal/loader" {
				t.Errorf("%s calls foreign code without the loader", file)
			}
			if dir, ours := strings.CutPrefix(imported, module); ours {
				checked++
				if other, below := layerOf(path.Join(".", dir)); other != entry && below <= depth {
					t.Errorf("%s imports %s, which is not below it", file, imported)
				}
			}
		}
		return nil
	}))
	if checked == 0 {
		t.Error("no import was found")
	}
}

func TestTheDesignNamesEveryLayer(t *testing.T) {
	design, err := os.ReadFile("docs/design.md")
	Must(t, err)
	for _, folder := range slices.Concat(layers...) {
		if _, err := os.Stat(folder); err != nil || folder != "." && !strings.Contains(string(design), "`"+folder) {
			t.Errorf("%s is not a folder (%v) that docs/design.md names", folder, err)
		}
	}
}
