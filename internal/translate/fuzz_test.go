package translate

import (
	"testing"

	"github.com/tandemrt/tandem/devices"
)

// FuzzTranslate expects no panic from a source that may not be Go, and a C form of whatever is taken.
func FuzzTranslate(f *testing.F) {
	for _, kernel := range []string{
		"//tandem:region x[i-1 : i+2]\nfunc k(i int, y, x []float32, n int) { for j := max(0, i-1); j <= i; j++ { y[i] += x[j/n] } }",
		"//tandem:reduce s: sum\n//tandem:constant r\nfunc k(i, j int, g array.Grid[p], s []float64, r int8) { s[0] += g.At(i, j).v[r&1] }\ntype p struct{ v [2]float64 }",
		"//tandem:group 4\nfunc k(g kernel.Group, y []uint32) { var t [4]uint32; for it := range g.Items() { t[it.Local[0]] = y[it.Global[0]] << 3 }; y[0] = t[1] }",
		"//tandem:independent\nfunc k[T int32 | float32](i int, y []T, to []int) { switch v := h(&y[to[i]]); { case v > 1: y[i] = -v; default: return } }\nfunc h[T any](p *T) T { return *p }",
	} {
		f.Add(kernel)
	}
	const head = "package p\nimport (\"github.com/tandemrt/tandem/array\"; \"github.com/tandemrt/tandem/kernel\")\n//tandem:kernel\n"
	f.Fuzz(func(t *testing.T, text string) {
		pkg, err := Load(File{Name: "k.go", Text: head + text})
		if err != nil {
			return
		}
		for _, name := range pkg.Names() {
			instances, _ := pkg.Kernels(name)
			for _, k := range instances {
				call := k.Example(nil)
				if p := call.Program(); p.Text(devices.C) == "" || (p.Text(devices.OpenCL) == "") != (p.Text(devices.CUDA) == "") {
					t.Errorf("%s lacks a form", name)
				}
			}
		}
	})
}
