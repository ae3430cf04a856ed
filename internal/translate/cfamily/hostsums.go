package cfamily

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// This file keeps long float32 sums accurate on the CPU. See Summation.

// widened returns the kernel with float64 in place of float32 in its Widened arrays.
func widened(k *ir.Kernel, f Facts) *ir.Kernel {
	wide := *k
	wide.Params = slices.Clone(k.Params)
	for i, param := range k.Params {
		if f.summation(param) == Widened {
			array, name := *param, *param.Var
			array.Elem = widenedLayout(param.Elem)
			array.Var, name.T, wide.Params[i] = &name, array.Elem.T, &array
		}
	}
	if slices.Equal(wide.Params, k.Params) {
		return k
	}
	wide.Body = ir.Rewrite(k.Body, func(s ir.Stmt) []ir.Stmt {
		if u, ok := s.(*ir.Update); ok && f.summation(u.Array) == Widened {
			add := &ir.Update{Element: u.Element, Op: u.Op, Values: []ir.Expr{ir.As(ir.Float64, u.Values[0])}}
			add.Array, s = wide.Params[u.Array.Position], add
		}
		return []ir.Stmt{s}
	})
	return &wide
}

func widenedLayout(l *ir.Layout) *ir.Layout {
	switch l.T {
	case ir.Fixed:
		return ir.FixedOf(l.Len, widenedLayout(l.Elem))
	case ir.Struct:
		var names []string
		var fields []*ir.Layout
		for _, f := range l.Fields {
			names, fields = append(names, f.Name), append(fields, widenedLayout(f.Layout))
		}
		return ir.StructOf(names, fields)
	}
	return ir.Scalar(ir.Float64)
}

// allocation declares what the C library has, without a header that a bare compiler may lack.
var allocation = fmt.Sprintf(`void *calloc(__SIZE_TYPE__, __SIZE_TYPE__);
void free(void *);
#define GO_NO_MEMORY %d`, devices.NoMemory)

// wideFunctions works on the words of an array whose elements have so many numbers. go_widen saves
// them, and points them to a packed copy of zeros. go_narrow adds that to the array, and skips the zeros, since the
// launch may not touch the elements that it did not update.
const wideFunctions = `static void go_widen(i64 *saved, i64 *array, int rank, i64 numbers, i64 *fault) {
	for (int i = 0; i < 2 + 2 * rank; i++) saved[i] = array[i];
	i64 count = 1;
	for (int d = rank - 1; d >= 0; count *= array[2 + d--]) array[2 + rank + d] = count;
	array[0] = (i64)(uintptr_t)calloc(count * numbers + 1, sizeof(double));
	array[1] = 0;
	if (!array[0]) fault[0] = GO_NO_MEMORY;
}
static void go_narrow(const i64 *array, const i64 *wide, int rank, i64 numbers) {
	i64 n[3] = {1, 1, 1}, step[3] = {0, 0, 0};
	for (int d = 0; d < rank; d++) n[3 - rank + d] = array[2 + d], step[3 - rank + d] = array[2 + rank + d] * numbers;
	const i64 first = array[1] * numbers;
	if (step[2] == numbers) numbers *= n[2], n[2] = 1;
	const double *from = (const double *)(uintptr_t)wide[0];
	for (i64 i = 0; from && i < n[0]; i++)
		for (i64 j = 0; j < n[1]; j++)
			for (i64 k = 0; k < n[2]; k++, from += numbers) {
				float *to = (float *)(uintptr_t)(array[0] + 4 * (first + i * step[0] + j * step[1] + k * step[2]));
				for (i64 at = 0; at < numbers; at++)
					if (from[at] != 0) to[at] = (float)(to[at] + from[at]);
			}
	free((void *)(uintptr_t)wide[0]);
}`

// heldType is a hash table of the float64 sums that a launch holds back, for blocks of 64 numbers.
// go_quota counts down the terms that each element may still take in place. Elements share a count
// if their addresses have the same low bits, which errs on the safe side.
const heldType = `typedef struct { float *at; double *sums; } go_block;
typedef struct { go_block *slots; u64 size, count; int shift, closed; } go_held;
typedef struct { i8 *left; u64 mask; } go_quota;`

// guardFunctions counts terms, rather than test what each would lose: that made a deposit into a
// grid of large values twenty times slower.
const guardFunctions = `static void go_open_quota(go_frame *frame, i64 terms, i64 updates) {
	u64 size = 1024;
	while (size < 4 * (u64)updates / terms && size < 1 << 22) size *= 2;
	frame->quota = (go_quota){calloc(size, 1), size - 1};
	if (frame->quota.left) __builtin_memset(frame->quota.left, (int)terms, size);
	else frame->fault[0] = GO_NO_MEMORY;
}
INLINE go_block *go_find(const go_held *h, float *at) {
	u64 slot = ((u64)(uintptr_t)at >> 8) * 0x9e3779b97f4a7c15ULL >> h->shift;
	while (h->slots[slot].at != at && h->slots[slot].at) slot = (slot + 1) & (h->size - 1);
	return h->slots + slot;
}
static __attribute__((noinline)) int go_grow(go_held *h) {
	go_held old = *h;
	h->shift = old.size ? old.shift - 2 : 58;
	h->size = 1ULL << (64 - h->shift);
	if (!(h->slots = calloc(h->size, sizeof(go_block)))) return *h = old, 0;
	for (u64 slot = 0; slot < old.size; slot++)
		if (old.slots[slot].at) *go_find(h, old.slots[slot].at) = old.slots[slot];
	free(old.slots);
	return 1;
}
static __attribute__((noinline)) void go_hold(go_frame *frame, float *at, float term) {
	go_held *h = &frame->held;
	frame->quota.left[(uintptr_t)at >> 2 & frame->quota.mask] = 0;
	if (h->closed) { *at += term; return; }
	if (2 * h->count >= h->size && !go_grow(h)) { frame->fault[0] = GO_NO_MEMORY; return; }
	float *first = (float *)((uintptr_t)at & ~(uintptr_t)255);
	go_block *b = go_find(h, first);
	if (!b->at) {
		if (!(b->sums = calloc(64, sizeof(double)))) { frame->fault[0] = GO_NO_MEMORY; return; }
		b->at = first, h->count++;
	}
	b->sums[(uintptr_t)at >> 2 & 63] += term;
}
INLINE void go_add(i64 *fault, go_quota quota, float *at, float term) {
	if (__builtin_expect(--quota.left[(uintptr_t)at >> 2 & quota.mask] < 0, 0)) go_hold((go_frame *)fault, at, term);
	else *at += term;
}`

// quotaDeclaration copies the quota to where no store to an array can change it.
const quotaDeclaration = "const go_quota quota = ((go_frame *)fault)->quota;"

func (f Facts) guards() bool {
	return slices.ContainsFunc(f.Params, func(f ParamFacts) bool { return f.Summation == Guarded })
}

// guarded reports whether an update is a term of a Guarded sum.
func (f Facts) guarded(u *ir.Update) bool {
	return f.summation(u.Array) == Guarded && u.AddsFloat32()
}

// defineFrame gives the program an entry point around its own, if its launches have any state:
// logs, sums that are held back, or widened arrays. It completes the updates after a fault too.
func (p *printer) defineFrame() {
	logs, guards := p.logs(), p.facts.guards()
	var widen, narrow []string
	p.eachParam(func(param *ir.Param, position int) {
		if p.facts.summation(param) == Widened {
			widen = append(widen, fmt.Sprintf("i64 array%d[8]; go_widen(array%[1]d, (i64 *)words + %[1]d, %d, %d, frame.fault);", position, param.Rank, param.Elem.Size/8))
			narrow = append(narrow, fmt.Sprintf("go_narrow(array%[1]d, words + %[1]d, %d, %d);", position, param.Rank, param.Elem.Size/8))
		}
	})
	if len(logs)+len(widen) == 0 && !guards {
		return
	}
	q := newPrinter(p.dialect, p.kernel, p.facts)
	q.defined = p.defined
	head := []string{allocation, heldType, logType, fmt.Sprintf("typedef struct { i64 fault[4]; go_held held; go_quota quota; go_log logs[%d]; } go_frame;", max(1, len(logs)))}
	if guards {
		head = append(head, guardFunctions)
	}
	if widen != nil {
		head = append(head, wideFunctions)
	}
	open, flush := q.defineLogs(logs)
	q.line("static void go_launch(const int64_t *words, int64_t *fault);")
	q.line("void %s(const int64_t *words, int64_t *fault) {", devices.Entry)
	q.line("go_frame frame;")
	q.line("frame.held = (go_held){0}, frame.quota = (go_quota){0};")
	q.line("for (int i = 0; i < 4; i++) frame.fault[i] = 0;")
	if guards {
		const items = "(words[3] - words[0]) * (words[4] - words[1]) * (words[5] - words[2])"
		q.line("go_open_quota(&frame, fault[2] > 0 ? fault[2] : 1, %s * %d);", items, ir.Float32TermsPerItem(p.kernel))
	}
	for _, line := range slices.Concat(open, widen, []string{"if (!frame.fault[0]) go_launch(words, (i64 *)&frame);"}, narrow, flush) {
		q.line("%s", line)
	}
	if guards {
		q.releaseHeld(slices.IndexFunc(logs, p.facts.guarded), flush)
	}
	q.line("for (int i = 0; i < 4; i++) fault[i] = frame.fault[i];")
	q.line("}")
	q.line("#define %s go_launch", devices.Entry)
	p.define("go_frame", q.support.String()+strings.Join(head, "\n")+"\n"+q.text.String())
}

// releaseHeld adds the sums that were held back to their elements, through a log if others share them.
func (p *printer) releaseHeld(log int, flush []string) {
	p.line("frame.held.closed = 1;")
	p.line("for (u64 slot = 0; slot < frame.held.size; slot++) {")
	p.line("const go_block b = frame.held.slots[slot];")
	p.line("for (int i = 0; b.at && i < 64; i++) {")
	p.line("if (b.sums[i] == 0) continue;")
	if log >= 0 {
		p.line("if (frame.logs[0].capacity) go_update_%d((i64 *)&frame, (go_entry_%[1]d){(u8 *)(b.at + i), (float)b.sums[i]}); else", log)
	}
	p.line("b.at[i] = (float)(b.at[i] + b.sums[i]);")
	p.line("}")
	p.line("free(b.sums);")
	p.line("}")
	if log >= 0 {
		p.line("%s", flush[log])
	}
	p.line("free(frame.held.slots), free(frame.quota.left);")
}
