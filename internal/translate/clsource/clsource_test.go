package clsource

import (
	"fmt"
	"io/fs"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/tandemrt/tandem/internal/testenv"
)

var headers = fstest.MapFS{
	"once.h":     {Data: []byte("#pragma once\ntypedef double real;")},
	"sub/deep.h": {Data: []byte("#include \"leaf.h\"")},
	"sub/leaf.h": {Data: []byte("#define LEAF short")},
	"self.h":     {Data: []byte("#include \"self.h\"")},
}

func source(language Language, text string) Source {
	return Source{Language: language, Path: "k.cl", Text: text, Read: func(path string) ([]byte, error) { return fs.ReadFile(headers, path) }}
}

// macroCases are valid C for the preprocessor, each with a corner of its own.
var macroCases = []string{
	"#define N 4\n#define SQ(x) ((x)*(x))\nSQ(N+1) SQ (SQ(2)) SQ",
	"#define a a b\n#define b a c\na b",
	"#define f(x) x*g\n#define g(x) f(x)\nf(2)(9)",
	"#define CAT(a,b) a##b\n#define XCAT(a,b) CAT(a,b)\n#define W 4\nCAT(float,W) XCAT(float,W) CAT(,x) CAT(x,) CAT(,) CAT(+,=) CAT(1e,3) CAT(a b,c d)",
	"#define T(a,b,c) a##b##c\nT(1,,3) T(,,3) T(,2,) x T(,,) y",
	"#define S(x) #x\n#define XS(x) S(x)\n#define V 7\nS(V) XS(V) S(a  \"b\\n\"   c) S()",
	"#define P(f, ...) printf(f, ##__VA_ARGS__)\n#define L(...) {__VA_ARGS__}\n#define R(a, rest...) rest a\nP(x) P(x, 1, (2, 3)) L() L(1, 2) R(1, 2, 3)",
	"#define NEG -1\n#define ID(x) x\n#define E\n-NEG -ID(-)- +E+ ID(a)ID(b) ID(1).5",
	"#define LONG 1 + \\\n 2\nLO\\\nNG /* a\n b */ c // d \\\n e\nf \"/* g */\" '\"' __LINE__",
	"#define F(a, b) b a\nF(1,\n#if 0\n2\n#else\n3\n#endif\n)",
	"#define A 2\n#if A*3 == 6 && defined A && !defined(B) && C == 0\nyes\n#elif 1/0\n#else\nno\n#endif",
	"#if -1 < 0u\nno\n#elif (2 || 1/0) && (0 ? 1/0 : 0x10) == 16 && 'A' == 65 && ~0 == -1 && 010 == 8 && -7/2 == -3 && 1L<<40 > 0\nyes\n#endif",
	"#if 0\n#if 1\ndon't\n#else\nno\n#endif\n#bogus\n#elif 1\n #  ifndef X\nyes\n#endif\n#elif 1\nno\n#endif",
	"#define X 1\nX\n#undef X\nX\n#define X() 2\nX X() X\n()\n#\n",
	"#define APPLY(m, x) m(x)\n#define TWICE(x) x x\n#define LP (\nAPPLY(TWICE, APPLY(TWICE, y)) TWICE LP z)",
}

func texts(t *testing.T, text string) (list []string) {
	t.Helper()
	lines, err := scan("", text)
	if err != nil {
		t.Fatal(err)
	}
	for _, line := range lines {
		for i := 0; i < len(line) && !line.is(0, "#"); i++ {
			list = append(list, line[i].text)
		}
	}
	return list
}

func TestThePreprocessorAgreesWithTheSystems(t *testing.T) {
	if _, err := exec.LookPath("cc"); err != nil {
		testenv.Missing(t, "this test needs cc")
	}
	for _, text := range macroCases {
		cc := exec.CommandContext(t.Context(), "cc", "-E", "-P", "-w", "-x", "c", "-")
		cc.Stdin = strings.NewReader(text)
		want, err := cc.Output()
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		s := source(OpenCL, strings.ReplaceAll(text, "\n", "\r\n"))
		ts, _, err := s.preprocess("")
		if got := texts(t, ts.print()); err != nil || !slices.Equal(got, texts(t, string(want))) {
			t.Errorf("%s\ngives %q, %v\nwant %s", text, got, err, want)
		}
	}
}

func describe(k *Kernel) string {
	var list []string
	for _, p := range k.Params {
		text := fmt.Sprint([]string{"", "global ", "constant ", "local "}[p.Space], p.Name, " ", p.Type.Size)
		for _, f := range p.Type.Fields[:min(4, len(p.Type.Fields))] {
			text += fmt.Sprintf(" %v@%d", f.Kind, f.Offset)
		}
		if p.ReadOnly && p.Space != Private {
			text += " const"
		}
		list = append(list, text)
	}
	return strings.Join(list, ", ")
}

var signatures = []struct {
	language          Language
	entry, text, want string
}{
	{OpenCL, "", "\ufeff/* kernel void old(int a) {} \xe9 */ __kernel void k(void) {}", ""},
	{OpenCL, "k", "void kernel k(int);\nkernel void j() {}\nvoid kernel k(unsigned n) {}", "n 4 uint32@0"},
	{OpenCL, "", "kernel void k(const __global float *restrict a, float global *const b, __constant char c[], local long int *d, global void *e) {}",
		"global a 4 float32@0 const, global b 4 float32@0, constant c 1 int8@0 const, local d 8 int64@0, global e 0"},
	{OpenCL, "", "#include \"once.h\"\n#include <once.h>\n#include \"sub\\deep.h\"\nkernel void k(real a,\n#if defined(cl_khr_fp64)\nLEAF b,\n#else\nint c,\n#endif\nuchar2 d) {}",
		"a 8 float64@0, b 2 int16@0, d 2 uint8@0 uint8@1"},
	{OpenCL, "k_int", "#define K(T) kernel void k_##T(global T *a) {}\nK(float) K(int)", "global a 4 int32@0"},
	{OpenCL, "", "typedef global const float *In;\ntypedef float Row[3];\nkernel void k(In a, global Row *b, global int c[][2], global int (*d)[2], global float3 *e) {}",
		"global a 4 float32@0 const, global b 12 float32@0 float32@4 float32@8, global c 8 int32@0 int32@4, global d 8 int32@0 int32@4, global e 16 float32@0 float32@4 float32@8"},
	{OpenCL, "", "enum E { A, B, N };\nstruct S { char c; struct { double d; } in; short s[N]; };\nkernel void k(struct S s, enum E e) {}",
		"s 24 int8@0 float64@8 int16@16 int16@18, e 4 int32@0"},
	{OpenCL, "", "typedef struct __attribute__((packed)) { char c; int i; } P;\ntypedef struct { float f; } __attribute__((aligned(16))) A;\n" +
		"typedef union { int i; double d; } U;\ntypedef struct { int bits : 3; } B;\nkernel void k(P p, A a, U u, global B *b) {}",
		"p 5 int8@0 int32@1, a 16 float32@0, u 8 int32@0, global b 0"},
	{CUDA, "", "#include <cuda_runtime.h>\n#include <stdint.h>\nextern \"C\" { __global__ void __launch_bounds__(64) k(const float3 *__restrict__ a, int64_t n = 1) { extern __shared__ float s[]; } }\n" +
		"int main() { k<<<1, 1>>>(0); }", "global a 12 float32@0 float32@4 float32@8 const, n 8 int64@0, local s 0"},
	{CUDA, "n::k<unsigned char, 2>", "namespace n { struct P { float x; }; using Q = P;\ntemplate <typename T, int N, class U = double> __global__ void k(T a[][N], n::Q q, U u) {} }",
		"global a 2 uint8@0 uint8@1, q 4 float32@0, u 8 float64@0"},
	{CUDA, "k", ".version 7.0\n// .entry old()\n.visible .entry _Z1kPfmf(.param .u64 _Z1kPfmf_param_0,\n.param .u64 _Z1kPfmf_param_1, .param .f32 scale)\n" +
		"{ ld.param.u64 %rd1, [_Z1kPfmf_param_0]; ld.param.u64 %rd3, [_Z1kPfmf_param_1]; cvta.to.global.u64 %rd2, %rd1; }", "global param_0 0, param_1 8 int64@0, scale 4 float32@0"},
}

func TestSignatures(t *testing.T) {
	for _, c := range signatures {
		s := source(c.language, c.text)
		s.Entry = c.entry
		if k, err := Load(s); err != nil {
			t.Errorf("%s: %v", c.text, err)
		} else if got := describe(k); got != c.want {
			t.Errorf("%s\ngives %s\nwant  %s", c.text, got, c.want)
		}
	}
}

func TestWhatIsNotedOfTheCode(t *testing.T) {
	const others = "int near() { return get_local_id(0); }\nkernel void j(global double *a) { while (a[0]) atomic_inc(a); }\n"
	for body, want := range map[string]string{
		"for (int i = 0; i < 9; i++) do a[i]++; while (0);": "",
		"a[near()] = 1;":                  "groups",
		"for (; a[0] != 1;) atom_inc(a);": "atomic open-ended",
		"double2 d;":                      "float64",
		"((global float8 *)a)[0] = 0;":    "aligned to 32",
		`asm("mov.u32 %0, %%ctaid.x;");`:  "groups whole",
	} {
		s := source(OpenCL, others+"kernel void k(global int *a) {"+body+"}")
		s.Entry = "k"
		k, err := Load(s)
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for note, holds := range map[string]bool{
			"groups": k.SeesGroups, "atomic": k.Atomic, "open-ended": k.OpenEnded, "float64": k.Float64, fmt.Sprint("aligned to ", k.Align): k.Align > 0, "whole": k.Unsplittable != "",
		} {
			if holds {
				got = append(got, note)
			}
		}
		if slices.Sort(got); strings.Join(got, " ") != want {
			t.Errorf("%s is %q, want %q", body, got, want)
		}
	}
}

func TestPrivateBytes(t *testing.T) {
	const others = "typedef struct { float x[100]; } big;\nint f() { int t[50]; return t[1]; }\nint unused() { int t[999]; }\n"
	for body, want := range map[string]int{
		"int i = 0; double16 v; a[300] = 1; big *p;":           0,
		"local int s[999]; constant int c[999] = {1};":         0,
		"double t[100], *p, u[10][10] = {{0}};":                1600,
		"const int n = 40; if (a[0]) { private long t[2*n]; }": 640,
		"big b; typedef big pair[2]; pair p;":                  1200,
		"struct { char c[200]; } s;":                           200,
		"int x = f(); a[0] = f();":                             400,
	} {
		if k, err := Load(source(OpenCL, others+"kernel void k(global int *a) {"+body+"}")); err != nil {
			t.Error(err)
		} else if k.PrivateBytes != want {
			t.Errorf("%s takes %d bytes, want %d", body, k.PrivateBytes, want)
		}
	}
}

func TestMistakes(t *testing.T) {
	const doubling = "#define A x x x x x x x x\n#define B A A A A A A A A\n#define C B B B B B B B B\n#define D C C C C C C C C\n#define E D D D D D D D D\n#define F E E E E E E E E\n"
	for text, want := range map[string]string{
		"\n#include \"gone.h\"":                          "k.cl:2: there is no file gone.h",
		"#include \"self.h\"":                            "includes itself without end",
		"#ifndef N\n#error define N\n#endif":             "k.cl:2: #error define N",
		"#if 1\n":                                        "k.cl:1: this conditional has no #endif",
		"#else":                                          "#else has no #if",
		"#if 1 +\n#endif":                                "a value is missing",
		"#inclde <a>":                                    "unknown directive #inclde",
		"a\\\nb\n/* ":                                    "k.cl:3: this comment has no end",
		"#define F(a) a\nF(1, 2)":                        "takes 1 arguments, but is given 2",
		doubling + "F F F F F F F F":                     "the source grows beyond",
		"void f() {}":                                    "has no kernel in OpenCL C",
		"kernel void a() {} kernel void b() {}":          "has the kernels a, b",
		"kernel void k() { if (1) {":                     "the brackets in k do not match",
		"kernel void k(REAL a) {}":                       "is a define or an include missing?",
		"kernel void k(float *a) {}":                     "must be __global, __constant or __local",
		"kernel void k(read_only image2d_t a) {}":        "images, samplers and pipes are not supported",
		"global int total; kernel void k() { total++; }": "uses the variable total",
		"__constant__ float c[4]; __global__ void k() { c[0]; }": "uses the variable c",
		"template <class T> __global__ void k(T a) {}":           "has its arguments, as in k<float>",
		"__global__ void k(float **a) {}":                        "pointer to pointers",
		".version 7.0\n.entry __global__(.param .b8 s[8]) { }":   "PTX does not give the fields",
	} {
		language := OpenCL
		if strings.Contains(text, "__global__") {
			language = CUDA
		}
		if _, err := Load(source(language, text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80s\ngives %v\nwant  %s", text, err, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	for _, c := range signatures {
		f.Add(c.text, c.entry, c.language == CUDA)
	}
	for _, text := range macroCases {
		f.Add(text+"\n;kernel void k(global int *a) { a[get_global_id(0)] = 1; }", "", false)
	}
	f.Fuzz(func(t *testing.T, text, entry string, cuda bool) {
		s := source(OpenCL, text)
		if s.Entry = entry; cuda {
			s.Language = CUDA
		}
		if k, err := Load(s); err == nil {
			if rewritten, err := k.Text(Variant{Guarded: !cuda}); err != nil || !strings.Contains(rewritten, "tandem_groups2") {
				t.Errorf("the kernel is not rewritten: %v", err)
			}
		}
	})
}
