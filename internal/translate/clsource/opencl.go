package clsource

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// Every device gets the same text, so that all parts of a call run the same code. It
// is that for OpenCL 1.2 with double precision and atomics, and no vendor's extension.
var openCLMacros = definitions(limits+`
	__OPENCL_VERSION__=120 CL_VERSION_1_0=100 CL_VERSION_1_1=110 CL_VERSION_1_2=120 CL_VERSION_2_0=200 CL_VERSION_3_0=300 __ENDIAN_LITTLE__=1
	cl_khr_fp64=1 cl_khr_byte_addressable_store=1 cl_khr_global_int32_base_atomics=1 cl_khr_global_int32_extended_atomics=1
	cl_khr_local_int32_base_atomics=1 cl_khr_local_int32_extended_atomics=1 cl_khr_int64_base_atomics=1 cl_khr_int64_extended_atomics=1
	MAXFLOAT HUGE_VALF HUGE_VAL INFINITY NAN FLT_MAX FLT_MIN FLT_EPSILON DBL_MAX DBL_MIN DBL_EPSILON
	M_E M_LOG2E M_LOG10E M_LN2 M_LN10 M_PI M_PI_2 M_PI_4 M_1_PI M_2_PI M_2_SQRTPI M_SQRT2 M_SQRT1_2
	M_E_F M_LOG2E_F M_LOG10E_F M_LN2_F M_LN10_F M_PI_F M_PI_2_F M_PI_4_F M_1_PI_F M_2_PI_F M_2_SQRTPI_F M_SQRT2_F M_SQRT1_2_F`) + `
#define __kernel_exec(X, typen) __kernel __attribute__((work_group_size_hint(X, 1, 1))) __attribute__((vec_type_hint(typen)))
#define kernel_exec(X, typen) __kernel_exec(X, typen)
`

var standardOption = regexp.MustCompile(`-cl-std=CL(\d)\.(\d)`)

// launchWords are the leading parameters, three of each, in the order of devices.Foreign.
var launchWords = []string{"first", "first_group", "size", "groups", "count"}

// words returns three parameters or arguments for each name.
func words(typ string, names ...string) string {
	var list []string
	for _, name := range names {
		for d := range 3 {
			list = append(list, fmt.Sprintf("%standem_%s%d", typ, name, d))
		}
	}
	return strings.Join(list, ", ")
}

// workItemFunctions replaces the built-in functions whose results differ in a part of a launch.
// Each text ends before the original argument. A global offset would correct only get_global_id.
var workItemFunctions = map[string]string{
	"get_global_id":        "tandem_global_id(" + words("", "first") + ",",
	"get_group_id":         "tandem_group_id(" + words("", "first_group") + ",",
	"get_global_size":      "tandem_pick(" + words("", "size") + ", 1,",
	"get_num_groups":       "tandem_pick(" + words("", "groups") + ", 1,",
	"get_global_linear_id": "tandem_linear_id(" + words("", "first") + ", tandem_size0, tandem_size1",
}

const openCLPrelude = `
size_t tandem_pick(ulong x, ulong y, ulong z, ulong beyond, uint d) { return d == 0 ? x : d == 1 ? y : d == 2 ? z : beyond; }
size_t tandem_global_id(ulong x, ulong y, ulong z, uint d) { return get_global_id(d) + tandem_pick(x, y, z, 0, d); }
size_t tandem_group_id(ulong x, ulong y, ulong z, uint d) { return get_group_id(d) + tandem_pick(x, y, z, 0, d); }
int tandem_beyond(ulong count, uint d) {
	return (int)get_local_id(d) >= (int)min((long)(count - get_group_id(d) * get_local_size(d)), (long)get_local_size(d));
}
size_t tandem_linear_id(ulong x, ulong y, ulong z, ulong width, ulong height) {
	return ((get_global_id(2) + z) * height + get_global_id(1) + y) * width + get_global_id(0) + x;
}`

const openCLGuard = "if (tandem_beyond(tandem_count0, 0) | tandem_beyond(tandem_count1, 1) | tandem_beyond(tandem_count2, 2)) return; "

// readOpenCL also returns the options that are left for the compiler.
func (s *Source) readOpenCL() (*unit, []string, error) {
	predefined, version := openCLMacros, "120"
	if match := standardOption.FindStringSubmatch(strings.Join(s.Options, " ")); match != nil {
		version = match[1] + match[2] + "0"
	}
	if predefined += definitions("__OPENCL_C_VERSION__=" + version); strings.Contains(strings.Join(s.Options, " "), "-cl-fast-relaxed-math") {
		predefined += definitions("__FAST_RELAXED_MATH__=1")
	}
	ts, options, err := s.preprocess(predefined)
	if err != nil {
		return nil, nil, err
	}
	u, err := s.parse(ts, s.Entry, "__kernel", "kernel")
	return u, options, err
}

func (s *Source) loadOpenCL() (*Kernel, error) {
	u, options, err := s.readOpenCL()
	if err != nil {
		return nil, err
	}
	params, err := u.parameters()
	if err != nil {
		return nil, err
	}
	k, err := u.kernel(params, options)
	if err != nil {
		return nil, err
	}
	k.PrivateBytes = u.privateBytes()
	head := u.entry.tokens[:u.entry.body]
	if i := slices.IndexFunc(head, func(t token) bool { return t.text == "reqd_work_group_size" }); i >= 0 {
		for d, side := range head.inside(i + 1).split(",") {
			n, known := u.scope.evaluate(side)
			if !known || n < 1 || d >= len(k.Group) {
				return nil, head[i].at.errorf("reqd_work_group_size needs three positive integers")
			}
			k.Group[d] = n
		}
	}
	k.SeesGroups = u.code.has("barrier", "__local", "local", "get_group_id", "get_num_groups") ||
		slices.ContainsFunc(k.Params, func(p Param) bool { return p.Space == Local }) ||
		u.code.mentions("get_local_", "get_enqueued_", "work_group_", "async_work_group", "sub_group_", "get_sub_group", "get_num_sub_", "get_max_sub_", "intel_", "asm", "__asm")
	// A return before a barrier is valid if all take it, but CPU drivers have miscompiled such code.
	idle := ""
	if k.Idles = !u.code.mentions("barrier", "work_group_", "async_work_group", "wait_group_", "sub_group_"); k.Idles {
		idle = "if (tandem_count0 == 0) return; "
	}
	plain := sync.OnceValue(func() tokens { return u.rewriteOpenCL(params, idle) })
	guarded := sync.OnceValue(func() tokens { return u.rewriteOpenCL(params, openCLGuard) })
	k.Float64 = slices.ContainsFunc(plain(), func(t token) bool { return strings.TrimRight(t.text, "0123456789") == "double" })
	k.Text = func(v Variant) (string, error) {
		if v.Guarded {
			return openCLPrelude + guarded().print(), nil
		}
		return openCLPrelude + plain().print(), nil
	}
	return k, nil
}

// rewriteOpenCL leaves out the functions that the kernel never calls. The others get
// the launch's words as parameters, if they need them: OpenCL has no other place that
// they could see.
func (u *unit) rewriteOpenCL(params []parameter, guard string) (out tokens) {
	passed := launchWords[:4]
	replacements := map[string]string{}
	for function, call := range workItemFunctions {
		if !u.reached[function] { // as the source may define the newest of them itself
			replacements[function] = call
		}
	}
	takes := map[string]bool{}
	for grew := true; grew; {
		grew = false
		for _, it := range u.items {
			if it.body >= 0 && !takes[it.function()] && !u.isEntry(it) &&
				slices.ContainsFunc(it.tokens[it.body:], func(t token) bool { return takes[t.text] || replacements[t.text] != "" }) {
				takes[it.function()], grew = true, true
			}
		}
	}
	for _, it := range u.items {
		body := len(it.tokens)
		if it.body >= 0 {
			body = it.body
		}
		code := it.tokens[body:]
		it.tokens = it.tokens[:body]
		switch {
		case !it.isFunction():
			out = append(out, it.tokens...)
		case u.isEntry(it):
			signature, prologue := u.shiftPointers(params)
			out = append(append(out, signature...), code[0], inserted(code[0], "%s%s%s", guard, prologue, layoutChecks(params)))
			code = code[1:]
		case !u.reached[it.function()] || it.function() == u.entry.function():
			continue
		case takes[it.function()]:
			out = append(out, it.withParams(words("ulong ", passed...))...)
		default:
			out = append(out, it.tokens...)
		}
		for i := 0; i < len(code); i++ {
			switch t := code[i]; {
			case !code.is(i+1, "("):
				out = append(out, t)
			case replacements[t.text] != "":
				out, i = append(out, inserted(t, "%s", replacements[t.text])), i+1
			case takes[t.text] && code.is(i+2, ")"):
				out, i = append(out, inserted(t, "%s(%s", t.text, words("", passed...))), i+1
			case takes[t.text]:
				out, i = append(out, inserted(t, "%s(%s,", t.text, words("", passed...))), i+1
			default:
				out = append(out, t)
			}
		}
	}
	return out
}

// shiftPointers renames the kernel's arrays, and returns with its new signature the
// declarations that give each original name the address at which element 0 would be.
func (u *unit) shiftPointers(params []parameter) (signature tokens, prologue string) {
	it := u.entry
	signature = append(slices.Clone(it.tokens[:it.params+1]), inserted(it.tokens[it.params], "%s", words("ulong ", launchWords...)))
	for _, p := range params {
		ts := slices.Clone(p.tokens)
		signature = append(signature, inserted(ts[0], ","))
		if p.Space == Global || p.Space == Constant {
			signature = append(signature, inserted(ts[0], "long tandem_offset_%s,", p.Name))
			if p.name >= 0 {
				ts[p.name].text = "tandem_buffer_" + p.Name
				prologue += fmt.Sprintf("%s = (%[2]s void *)((%[2]s char *)tandem_buffer_%[3]s + tandem_offset_%[3]s); ",
					p.tokens, map[Space]string{Global: "__global", Constant: "__constant"}[p.Space], p.Name)
			}
		}
		signature = append(signature, ts...)
	}
	return append(signature, it.tokens[it.closing(it.params):it.body]...), prologue
}
