package endtoend_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/testenv"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

// suspect does one of several things, so that one compilation serves all cases.
const suspect = `kernel void k(global float *y, global float *a, int what) {
	int i = get_global_id(0);
	switch (what) {
	case 0: y[i] = a[i]; break;
	case 1: y[i] = a[i] + (i > 0 ? a[i-1] : 0); break;
	case 2: y[i] = a[i-1]; break;
	case 3: y[i ^ 1] = 0; break;
	case 4: if (i != 700) y[i] = a[i]; break;
	case 5: y[i] += a[i]; break;
	case 6: y[i / 2] = a[i]; break;
	case 7: y[i] = a[i]; a[i] *= 2; break;
	case 8: y[i] = a[i == 777 ? 3 : i]; break;
	case 9: y[i + 1] = 1; break;
	case 10: y[i] *= a[(i + 1) % 1000]; break;
	case 11: y[0] = 1; break;
	case 12: y[i] = a[999 - i]; break;
	}
}`

func ramp(shape ...int) *array.Array[float32] {
	a := array.New[float32](shape...)
	return array.From(Tabulate(a.Len(), func(i int) float32 { return float32(i*i%97 + i) }), shape...)
}

func proposals(r *tandem.CheckReport) string {
	var list []string
	for _, p := range r.Proposals {
		list = append(list, p.Param+": "+p.Access)
	}
	return strings.Join(list, "; ")
}

func testCheckFindsWhatKernelsDo(t *testing.T, rt *tandem.Runtime, l language) {
	for _, c := range []struct {
		what              int
		y, a              string
		problem, proposed string
	}{
		{0, "overwrite [id0]", "read [id0]", "", ""},
		{1, "overwrite [id0]", "read [id0-1:id0+1]", "", ""},
		{1, "write [id0]", "read [id0]", `a: work-item [333] reads a[332], outside what "read [id0]" allows`, "a: read [id0-1:id0+1]"},
		{2, "write [id0]", "read [id0-1]", "a: work-item [0] reads a[-1], outside the array, whose shape is [1000]", ""},
		{3, "write [id0]", "none", `y: work-item [333] writes y[332], outside what "write [id0]" allows`, ""},
		{4, "overwrite [id0]", "read [id0]", `leaves y[700] unwritten`, ""},
		{5, "overwrite [id0]", "read [id0]", `y: work-item [333] reads y[333] before it writes it`, "y: write [id0]"},
		{6, "write [id0/2]", "read [id0]", "y: work-item [334] and work-item [335] write the same element, y[167]", ""},
		{7, "write [id0]", "read [id0]", "a: work-item [333] writes a[333]", "a: write [id0]"},
		{8, "write [id0]", "read [id0]", "reads a[3], outside", "a: read"},
		{9, "write [id0+1]", "none", "y: work-item [999] writes y[1000], outside the array", ""},
		{10, "write [id0]", "read [id0]", "a: work-item [333] reads a[334]", "a: read"},
		{0, "write [id0]", "none", "a: work-item [333] reads a[333]", "a: read [id0]"},
		{0, "reduce max", "read [id0]", "", ""},
		{11, "reduce sum", "none", "y: y[0] is not the sum", "y: reduce max"},
		{11, "write", "none", "", "y: reduce max"},
		{12, "write", "write", "", "y: write [id0]; a: read [-id0+999]"},
	} {
		t.Run(fmt.Sprint(c.what, c.y, c.a), func(t *testing.T) {
			k := declare(l.load(tandem.KernelFile{Text: l.prelude + suspect}), "y", c.y, "a", c.a)
			step := call(k, array.New[float32](1000), ramp(1000), c.what)
			if l.cuda {
				step = step.Group(1)
			}
			r, err := rt.Check(t.Context(), step)
			if c.problem == "" {
				Must(t, err)
			} else if p, ok := errors.AsType[tandem.Problem](err); !ok || len(r.Problems) != 1 || !strings.Contains(p.Text, fmt.Sprint(p.Param, p.Index)) {
				t.Errorf("got %v, want one problem", err)
			} else {
				WantError(t, err, "kernel k, parameter ", c.problem)
			}
			if got := proposals(r); got != c.proposed && (c.problem == "" || c.proposed != "") {
				t.Errorf("proposed %q, want %q", got, c.proposed)
			}
		})
	}
}

func TestCheckOfOpenCL(t *testing.T) {
	testCheckFindsWhatKernelsDo(t, openOn(t, testenv.OpenCL(t)), inOpenCL)
}

func TestCheckOfCUDA(t *testing.T) {
	SkipIfShort(t)
	if id := testenv.CUDA(t); id != "" {
		testCheckFindsWhatKernelsDo(t, openOn(t, id), inCUDA)
	}
}

func TestCheckProposesRegions(t *testing.T) {
	rt := openOn(t, testenv.OpenCL(t))
	ints := func(shape ...int) *array.Array[int32] {
		return array.From(UpTo(array.New[int32](shape...).Len()), shape...)
	}
	smooth := inOpenCL.kernel("smooth")
	for want, step := range map[string]tandem.Step{
		"dst: write [id1, id0]; src: read [id1-1:id1+1, id0:id0+2]":                            call(smooth, ints(30, 50), ints(30, 50), 30, 50).Over(52, 32).Group(4, 4),
		"dst: write [id1*cols+id0]; src: read [id1*cols+id0-cols:id1*cols+id0+2]":              call(smooth, ints(1500), ints(1500), 30, 50).Over(50, 30),
		"out: write [group0]; x: read [id0]":                                                   call(inOpenCL.kernel("sums"), ints(32), ints(1000), 1000, tandem.LocalArg(128)).Over(1024).Group(32),
		"counts: reduce sum; least: reduce min; most: reduce max; x: read [id0]; unused: read": call(inOpenCL.kernel("fold"), ints(4), array.From([]int32{999}), ints(1), ints(500), ints(2)).Over(500),
	} {
		r, err := rt.Check(t.Context(), step)
		if Must(t, err); proposals(r) != want {
			t.Errorf("proposed %q, want %q", proposals(r), want)
		}
	}
}

func TestCheckOfGoKernels(t *testing.T) {
	const n = 600
	rt := Open(t, Compiled(t)...)
	hop := array.From(Tabulate(n, func(i int) int32 { return int32(1 - i%2) }))
	for want, step := range map[string]tandem.Step{
		"":                                 call(goKernel(t, "near", "x", "read [id0:id0+2]"), array.New[int32](n), array.From(UpTo(n)), hop),
		"reads x[201]":                     call(goKernel(t, "near", "x", "read [id0]"), array.New[int32](n), array.From(UpTo(n)), hop),
		"writes dst[401]":                  call(goKernel(t, "pairs", "dst", "write [2*id0]"), array.New[int32](2*n), hop).Over(n),
		"leaves dst[400]":                  call(goKernel(t, "pairs", "dst", "overwrite [2*id0:2*id0+2]"), array.New[int32](2*n), hop).Over(n),
		"write the same element, dst[100]": call(goKernel(t, "scatter"), array.New[int32](n), array.From(Tabulate(n, func(i int) int32 { return int32(i / 2) }))),
	} {
		if _, err := rt.Check(t.Context(), step); want == "" {
			Must(t, err)
		} else {
			WantError(t, err, want)
		}
	}
}

func TestCheckComparesImplementations(t *testing.T) {
	rt := Open(t, append(Compiled(t), tandem.Devices(testenv.OpenCL(t)))...)
	k := inOpenCL.kernel("smooth", "dst", "write [id1, id0]", "src", "read").Or(goKernel(t, "byName"))
	_, err := rt.Check(t.Context(), call(k, array.New[int32](2, 3), array.From(UpTo(6), 2, 3), 2, 3).Over(3, 2))
	WantError(t, err, "in Go, dst[0, 0] gets another value than in the first implementation")
}

func TestCheckSeesTheDataOfEachRoundAndDistrustsRegions(t *testing.T) {
	const n = 64
	rt := Open(t, Compiled(t)...)
	dst, x, hop := array.New[int32](n), array.From(UpTo(n+1)), array.New[int32](n)
	near := call(goKernel(t, "near", "x", "read [id0]"), dst, x, hop)
	r, err := rt.Check(t.Context(), tandem.Repeat(20, near, tandem.Fill(hop, 1)))
	WantError(t, err, "reads x[22]")
	if k := r.Kernels[0]; len(r.Kernels) != 1 || k.Calls != 20 || k.Tested != 6 || !slices.Equal(k.Devices, []string{"cpu"}) {
		t.Errorf("got %+v", r.Kernels)
	}
	WantElements(t, dst, UpTo(n + 1)[1:])
}

func TestCheckWithdrawsAProposalThatALaterCallBreaks(t *testing.T) {
	k, y, a := tandem.OpenCL(tandem.KernelFile{Text: suspect}), ramp(1000), ramp(1000)
	r, err := openOn(t, testenv.OpenCL(t)).Check(t.Context(), tandem.Seq(call(k, y, a, 0), call(k, y, a, 1)))
	if Must(t, err); proposals(r) != "y: write [id0]" || !HasNote(r.Notes, `from "read [id0]" to "read [id0-1:id0+1]"`) {
		t.Errorf("proposed %q, with the notes %q", proposals(r), r.Notes)
	}
}
