package clsource

import (
	"fmt"
	"slices"
	"strings"
	"sync"
)

var cudaMacros = definitions(limits + `__CUDACC__=1 __CUDACC_RTC__=1 __CUDACC_VER_MAJOR__=12 __cplusplus=201703L __LP64__=1`)

// hostHeaders have nothing for device code that NVRTC does not know already. The driver
// supplies the standardHeaders.
var (
	hostHeaders = strings.Fields(`cuda.h cuda_runtime.h cuda_runtime_api.h device_launch_parameters.h stdio.h cstdio stdlib.h cstdlib stddef.h cstddef
		string.h cstring climits assert.h cassert time.h unistd.h sys/time.h iostream fstream string vector chrono`)
	standardHeaders = []string{"stdint.h", "math.h", "float.h", "limits.h"}
)

// defaultCapability is the card for which a signature is read.
const defaultCapability = 75

func (s *Source) loadCUDA() (*Kernel, error) {
	k, usual, err := s.loadCUDAFor(defaultCapability)
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex // for s.files
	k.Text = func(v Variant) (string, error) {
		if v.Capability == 0 || v.Capability == defaultCapability {
			return usual, nil
		}
		mu.Lock()
		defer mu.Unlock()
		other, text, err := s.loadCUDAFor(v.Capability)
		if err == nil && (fmt.Sprint(other.Params) != fmt.Sprint(k.Params) || other.Unsplittable != "" && k.Unsplittable == "") {
			err = fmt.Errorf("%s: the parameters of %s, or its use of the grid, depend on __CUDA_ARCH__", s.Path, k.Name)
		}
		return text, err
	}
	return k, nil
}

// readCUDA also returns the options that are left for the compiler.
func (s *Source) readCUDA(capability int) (*unit, []string, error) {
	ts, options, err := s.preprocess(cudaMacros + definitions(fmt.Sprintf("__CUDA_ARCH__=%d0", capability)))
	if err != nil {
		return nil, nil, err
	}
	entry, arguments, _ := strings.Cut(s.Entry, "<")
	u, err := s.parse(ts, strings.TrimSpace(entry), "__global__")
	if err == nil {
		err = u.instantiate(arguments)
	}
	return u, options, err
}

func (s *Source) loadCUDAFor(capability int) (*Kernel, string, error) {
	u, options, err := s.readCUDA(capability)
	if err != nil {
		return nil, "", err
	}
	params, err := u.parameters()
	if err != nil {
		return nil, "", err
	}
	u.dropHostCode()
	k, err := u.kernel(params, options)
	if err != nil {
		return nil, "", err
	}
	k.Entry, k.SeesGroups = u.entry.namespace+k.Name, true
	if _, arguments, isTemplate := strings.Cut(s.Entry, "<"); isTemplate {
		k.Entry += "<" + arguments
	}
	if name := u.dynamicShared(); name != "" {
		k.Params = append(k.Params, Param{Name: name, Space: Local})
	}
	if u.code.has("this_grid", "group_index", "this_cluster", "clusterIdx") || u.entry.head().has("__cluster_dims__") {
		k.Unsplittable = "it reaches the grid through cooperative groups or clusters"
	}
	return k, u.rewriteCUDA(params), nil
}

// instantiate declares a template's parameters, given what follows the "<" of the entry.
func (u *unit) instantiate(arguments string) error {
	head, at := templateHead(u.entry.tokens), u.entry.tokens[0].at
	if (head == nil) != (arguments == "") {
		return at.errorf("the entry of a template, and of no other kernel, has its arguments, as in %s<float>", u.entry.function())
	}
	lines, err := scan("entry", strings.TrimSuffix(strings.TrimSpace(arguments), ">"))
	if len(lines) == 0 || err != nil {
		return err
	}
	given := lines[0].split(",")
	for i, param := range head[2 : len(head)-1].split(",") {
		parts := param.split("=")
		value := parts[len(parts)-1]
		if i < len(given) {
			value = given[i]
		}
		if len(parts[0]) == 0 || len(value) == 0 {
			return at.errorf("argument %d of the template %s is missing", i+1, u.entry.function())
		}
		if name := parts[0][len(parts[0])-1].text; param.is(0, "typename", "class") {
			u.scope.types[name] = u.scope.declarations(value)[0]
		} else if v, known := u.scope.evaluate(value); known {
			u.scope.constants[name] = int64(v)
		}
	}
	return nil
}

// dropHostCode leaves out other kernels, and the functions and variables of the
// host, which NVRTC refuses. All that remains may be reached, as through an operator.
func (u *unit) dropHostCode() {
	u.items = slices.DeleteFunc(u.items, func(it item) bool {
		switch {
		case u.isEntry(it):
			return false
		case it.isFunction():
			return !it.head().has("__device__", "constexpr")
		case it.String() == "using namespace std;":
			return true
		case !it.is(len(it.tokens)-1, ";") || it.has("typedef", "using", "template", "struct", "class", "union", "enum", "namespace", "static_assert"):
			return false
		}
		return !it.has("__device__", "__constant__", "__shared__", "__managed__", "const", "constexpr")
	})
	for _, it := range u.items {
		if it.has("__device__") && it.has("(") && it.has("{") && (!it.isFunction() || it.head().has("operator", "::")) {
			u.code = append(u.code, it.tokens...)
		}
	}
}

// dynamicShared returns the name of an extern __shared__ array that the kernel uses.
func (u *unit) dynamicShared() string {
	for _, it := range u.items {
		for i := range it.tokens {
			if !it.is(i, "__shared__") || !it.tokens[max(0, i-2):min(i+2, len(it.tokens))].has("extern") {
				continue
			}
			open := i + slices.IndexFunc(it.tokens[i:], func(t token) bool { return t.text == "[" })
			if open > i && (it.isFunction() && u.reached[it.function()] || !it.isFunction() && u.code.has(it.tokens[open-1].text)) {
				return it.tokens[open-1].text
			}
		}
	}
	return ""
}

const (
	inRegisters = `const uint3 tandem_blockIdx = {blockIdx.x + tandem_first_group0, blockIdx.y + tandem_first_group1, blockIdx.z + tandem_first_group2}; ` +
		`const dim3 tandem_gridDim(tandem_groups0, tandem_groups1, tandem_groups2); `
	// A kernel's parameters cannot be seen from the functions that it calls.
	inSharedMemory = inRegisters + `if ((threadIdx.x | threadIdx.y | threadIdx.z) == 0) { tandem_grid[0] = tandem_blockIdx; tandem_grid[1] = tandem_gridDim; } __syncthreads(); `
	sharedPrelude  = `__shared__ uint3 tandem_grid[2];
__device__ inline uint3 tandem_blockIdx_shared() { return tandem_grid[0]; }
__device__ inline dim3 tandem_gridDim_shared() { return dim3(tandem_grid[1].x, tandem_grid[1].y, tandem_grid[1].z); }`
)

func (u *unit) rewriteCUDA(params []parameter) string {
	isGrid := func(t token) bool { return t.text == "blockIdx" || t.text == "gridDim" }
	count := func(ts tokens) int { return len(ts) - len(slices.DeleteFunc(slices.Clone(ts), isGrid)) }
	body := u.entry.tokens[u.entry.body:]
	spelt := strings.ReplaceAll(body.String(), " ", "")
	shared := count(u.code) > count(body) || body.has("struct") || strings.Contains(spelt, "[](") || strings.Contains(spelt, "[]{") || strings.Contains(spelt, "::blockIdx")
	prelude, prologue, suffix := "", inRegisters, ""
	if shared {
		prelude, prologue, suffix = sharedPrelude, inSharedMemory, "_shared()"
	}
	var out tokens
	for _, it := range u.items {
		entry := u.isEntry(it)
		it.tokens = slices.Clone(it.tokens)
		for i, t := range it.tokens {
			if isGrid(t) && (shared || entry) && !it.is(i-1, ".", "->") {
				it.tokens[i].text = "tandem_" + t.text + suffix
			}
		}
		if entry {
			it.tokens = slices.Insert(it.tokens, it.body+1, inserted(body[0], "%s%s", prologue, layoutChecks(params)))
			it.tokens = it.withParams(words("unsigned ", "first_group", "groups"))
		}
		out = append(out, it.tokens...)
	}
	return prelude + out.print()
}
