package gen

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tandemrt/tandem/internal/testenv"
	"github.com/tandemrt/tandem/internal/translate"
)

const scale = "package p\n\n// scale multiplies.\n//\n//tandem:kernel\nfunc scale(i int, y []float32, a, b float32) { y[i] *= a + b }\n"

func folder(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func generate(t *testing.T, dir string) string {
	t.Helper()
	written, err := Dir(dir)
	if err != nil || !slices.Equal(written, []string{filepath.Join(dir, outputName)}) {
		t.Fatalf("wrote %v, with error %v", written, err)
	}
	return read(t, written[0])
}

func TestCorpusIsCurrent(t *testing.T) {
	text, err := Source("corpus")
	if err != nil {
		t.Fatal(err)
	}
	if string(text) != read(t, filepath.Join("corpus", outputName)) {
		t.Error("the corpus is stale: run go generate ./internal/translate/gen/corpus")
	}
}

func TestOnlyWhatKernelsReachIsEmbedded(t *testing.T) {
	files := map[string]string{
		"kernel.go":   strings.Replace(scale, "a + b", "a + b + gain", 1),
		"gain.go":     "package p\nconst gain = 2",
		"other.go":    "package p\nimport \"os\"\nvar args = os.Args",
		"ignored.go":  "//go:build ignore\n\npackage main\nconst gain = 3",
		"x_plan9.go":  "package p\nconst gain = 4",
		"p_test.go":   "package p_test",
		"_scratch.go": "not Go",
	}
	dir := folder(t, files)
	text := generate(t, dir)

	// At run time the hash is computed from the embedded files alone.
	pkg, err := translate.Load(translate.File{Name: "kernel.go", Text: files["kernel.go"]}, translate.File{Name: "gain.go", Text: files["gain.go"]})
	if err != nil {
		t.Fatal(err)
	}
	k, err := pkg.Kernel("scale")
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		header + "\n", k.Hash, "//go:embed gain.go\n", "//go:embed kernel.go\n",
		"// scale multiplies.\nfunc Scale(y *array.Array[float32], a, b float32) tandem.Step {",
	} {
		if !strings.Contains(text, want) {
			t.Errorf("the output lacks %q", want)
		}
	}
	if strings.Count(text, "//go:embed") != 2 || strings.Contains(text, dir) || strings.Contains(text, "//tandem:") {
		t.Errorf("the output holds too much:\n%s", text)
	}
	if generate(t, dir) != text {
		t.Error("a second run wrote something else")
	}
}

func TestRefusalsWriteNothing(t *testing.T) {
	for _, test := range []struct {
		files map[string]string
		want  []string
	}{
		{map[string]string{"k.go": scale, outputName: "package p // mine"}, []string{"was not written by tandem gen"}},
		{map[string]string{"k.go": scale + "func Scale() {}"}, []string{"k.go:7:6: the generated code needs the name Scale"}},
		{map[string]string{"k.go": scale, "main.go": "package p\nvar devices = 2"}, []string{"main.go:2:5: the generated code needs the name devices"}},
		{map[string]string{"k.go": strings.ReplaceAll(scale, "scale", "Scale")}, []string{"k.go:6:6: ", "lower-case letter"}},
		{map[string]string{"k[1].go": scale}, []string{"cannot embed"}},
		{map[string]string{"k.go": "package p"}, []string{"no kernel in"}},
		{map[string]string{}, []string{"no kernel in"}},
		{map[string]string{"k.go": scale, "z.go": "module p"}, []string{"z.go:1:1: "}},
		{map[string]string{"k.go": scale, "z.go": "package q"}, []string{"z.go:1:9: ", "one package"}},
		{
			map[string]string{"k.go": "package p\n//tandem:kernel\nfunc a(x []int) { println() }\n//tandem:kernel\nfunc b(x [][]int) {}", outputName: header},
			[]string{"k.go:3:19: ", "k.go:5:8: "},
		},
	} {
		dir := folder(t, test.files)
		_, err := Dir(dir)
		for _, want := range test.want {
			if err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		if left, _ := os.ReadFile(filepath.Join(dir, outputName)); string(left) != test.files[outputName] {
			t.Errorf("after %v, the output is %q", err, left)
		}
	}
}

// The corpus is vetted with the rest of the module. These kernels leave things
// unused or unreachable, which Go minds and the other dialects do not.
func TestAwkwardKernelsCompile(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		testenv.Missing(t, "this test needs the go command")
	}
	dir := folder(t, map[string]string{"odd name.go": `package p

import "github.com/tandemrt/tandem/array"

func min(a, b int) int { return a - b }

//tandem:kernel
func idle(_, _, _ int, _ []int, _ float64) {}

//tandem:kernel
func écrit(i, j int, array array.Grid[int], x []int, écritKernel, l int) {
	unread := x[i] / l
	_, _ = unread, x
	const off = false
	if off {
		array.Set(-1, j, min(1, 2))
	}
	switch 1 {
	case 1:
		return
	}
	for {
		x[uint8(3)] <<= 2.0
	}
}
`})
	generate(t, dir)
	// An overlay puts the package inside this module, where its imports resolve.
	here, err := filepath.Abs("awkward")
	if err != nil {
		t.Fatal(err)
	}
	replace := map[string]string{}
	for _, name := range []string{"odd name.go", outputName} {
		replace[filepath.Join(here, name)] = filepath.Join(dir, name)
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": replace})
	if err != nil {
		t.Fatal(err)
	}
	path := filepath.Join(folder(t, map[string]string{"overlay.json": string(overlay)}), "overlay.json")
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-overlay", path, here).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s\n%s", err, out, read(t, filepath.Join(dir, outputName)))
	}
}
