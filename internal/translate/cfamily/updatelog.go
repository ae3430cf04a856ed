package cfamily

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/translate/ir"
)

// This file lets launches on the CPU share a large reduced array. An atomic instruction
// for each update would wait for each cache miss in turn. So a launch sorts its updates
// into a log for each shard of memory, and applies a full log under that shard's lock.
// A launch that has the array to itself applies them at once.
//
// Package cpu tells a launch that it shares, by the address of a go_sharing in the second
// word of the fault record. That also holds the locks, which all variants of a program use.

// Logged reports whether the updates of an array go through logs in C. Atomics do not
// where the kernel may read their effect through another parameter.
func (f Facts) Logged(array *ir.Param) bool {
	return f.sharing(array) == Anybody && array.Reduction != nil && (array.Reduction.Declared || !f.Overlap || f.summation(array) != Plain)
}

const logType = `#define GO_SHARDS 256
typedef struct { void *entries; u32 (*locks)[16]; u32 mask, capacity, count[GO_SHARDS]; } go_log;`

// logsHead starts the support of a program with $N logs. Eight shards for each launch
// keep most locks free, and more would only shorten the batches.
const logsHead = `typedef struct { i64 launches, lock_count, log_bytes; u32 (*locks)[16]; u8 *log; } go_sharing;
#ifdef _WIN32
int SwitchToThread(void);
#define go_yield SwitchToThread
#else
int sched_yield(void);
#define go_yield sched_yield
#endif
static void go_lock(u32 *lock) {
	for (u32 spins = 1; __atomic_load_n(lock, __ATOMIC_RELAXED) || __atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE); spins++)
		if (spins % 4096 == 0) go_yield(); // its holder may have lost its core
}
static void go_open_log(go_log *log, const go_sharing *s, i64 number, i64 entry_bytes) {
	log->capacity = 0;
	if (!s) return;
	i64 bytes = s->log_bytes / $N / 8 * 8, entries = bytes / entry_bytes, shards = 1;
	while (shards < 8 * s->launches && 2 * shards <= s->lock_count && 2 * shards <= GO_SHARDS && 2 * shards <= entries) shards *= 2;
	log->entries = s->log + number * bytes;
	log->locks = s->locks;
	log->mask = shards - 1;
	log->capacity = entries / shards;
	for (i64 shard = 0; shard < shards; shard++) log->count[shard] = 0;
}`

// logFunctions serves the log with the number $K. Shards are made of blocks of 256 bytes, by
// a hash, so that neither a crowded corner of a grid nor its stride picks only a few.
const logFunctions = `static __attribute__((noinline)) void go_flush_$K(i64 *fault, u32 shard) {
	go_log *log = &((go_frame *)fault)->logs[$K];
	const go_entry_$K *e = (go_entry_$K *)log->entries + shard * log->capacity;
	` + quotaDeclaration + `
	const u32 n = log->count[shard], ahead = 32;
	for (u32 i = 0; i < ahead && i < n; i++) __builtin_prefetch(e[i].at, 1);
	go_lock(log->locks[shard]);
	for (u32 i = 0; i < n; i++) {
		if (i + ahead < n) __builtin_prefetch(e[i + ahead].at, 1);
		go_apply_$K(fault, quota, e[i]);
	}
	__atomic_store_n(log->locks[shard], 0, __ATOMIC_RELEASE);
	log->count[shard] = 0;
}
INLINE void go_update_$K(i64 *fault, go_entry_$K e) {
	go_log *log = &((go_frame *)fault)->logs[$K];
	const u32 shard = (u32)(((u64)(uintptr_t)e.at >> 8) * 0x9e3779b97f4a7c15ULL >> 56) & log->mask, n = log->count[shard];
	((go_entry_$K *)log->entries)[shard * log->capacity + n] = e;
	if (__builtin_expect((log->count[shard] = n + 1) == log->capacity, 0)) go_flush_$K(fault, shard);
}
static void go_close_log_$K(i64 *fault) {
	const go_log *log = &((go_frame *)fault)->logs[$K];
	for (u32 shard = 0; log->capacity && shard <= log->mask; shard++)
		if (log->count[shard]) go_flush_$K(fault, shard);
}`

// logged reports whether an update goes through a log in this dialect.
func (p *printer) logged(u *ir.Update) bool { return p.entry == "" && p.facts.Logged(u.Array) }

// sameLog reports whether two updates apply the same operation to the same type.
func (p *printer) sameLog(a, b *ir.Update) bool {
	if a.Op == ir.Own || b.Op == ir.Own {
		return a.Array == b.Array
	}
	return a.Op == b.Op && a.Layout().T == b.Layout().T && p.facts.guarded(a) == p.facts.guarded(b)
}

// logs returns an update for each of the kernel's logs. They are the same in all its variants.
func (p *printer) logs() (logs []*ir.Update) {
	ir.Walk(p.kernel.Body, func(s ir.Stmt) {
		if u, ok := s.(*ir.Update); ok && p.logged(u) && !slices.ContainsFunc(logs, func(v *ir.Update) bool { return p.sameLog(u, v) }) {
			logs = append(logs, u)
		}
	})
	return logs
}

// aloneOrLogged returns a function's body beside a copy for a launch that has its arrays to
// itself. A test at each update would cost a tenth of the time, as fewer cache misses overlap.
func (p *printer) aloneOrLogged(body []ir.Stmt) []ir.Stmt {
	logs := false
	alone := ir.Rewrite(body, func(s ir.Stmt) []ir.Stmt {
		u, ok := s.(*ir.Update)
		if !ok || !p.logged(u) {
			return []ir.Stmt{s}
		}
		if logs = true; !p.facts.guarded(u) {
			return p.Expand(u)
		}
		direct, array := *u, *u.Array
		direct.Array, array.Reduction = &array, nil // which is not logged
		return []ir.Stmt{&direct}
	})
	if !logs {
		return body
	}
	shares := p.NewVar("shares", ir.Bool)
	p.define(shares.Ident(), fmt.Sprintf("#define %s (((go_frame *)fault)->logs[0].capacity != 0)", shares.Ident()))
	return []ir.Stmt{&ir.If{Site: ir.NoSite, Cond: shares, Then: body, Else: p.Relabel(alone)}}
}

// log writes an update that goes through a log.
func (p *printer) log(u *ir.Update) {
	fields := []string{"(u8 *)&" + p.element(u.Element)}
	for _, v := range u.Values {
		fields = append(fields, p.bare(v))
	}
	number := slices.IndexFunc(p.logs(), func(v *ir.Update) bool { return p.sameLog(u, v) })
	p.line("go_update_%d(fault, (go_entry_%[1]d){%s});", number, strings.Join(fields, ", "))
}

// defineLogs writes the functions of the logs, and returns the statements that open and flush each.
func (p *printer) defineLogs(logs []*ir.Update) (open, flush []string) {
	for number, u := range logs {
		if number == 0 {
			p.text.WriteString(strings.ReplaceAll(logsHead, "$N", fmt.Sprint(len(logs))) + "\n")
		}
		p.defineEntry(number, u)
		p.text.WriteString(strings.ReplaceAll(logFunctions, "$K", fmt.Sprint(number)) + "\n")
		open = append(open, fmt.Sprintf("go_open_log(&frame.logs[%d], (go_sharing *)(uintptr_t)fault[1], %[1]d, sizeof(go_entry_%[1]d));", number))
		flush = append(flush, fmt.Sprintf("go_close_log_%d((i64 *)&frame);", number))
	}
	return open, flush
}

// defineEntry writes the type of a log's entries, and the function that applies one.
func (p *printer) defineEntry(number int, u *ir.Update) {
	var fields string
	var held []*ir.Var
	var loads, stores []string
	applied := &ir.Update{Element: u.Element, Op: u.Op}
	for i, leaf := range u.Layout().Leaves() {
		t, old, value := typeName(leaf.T), p.NewVar("old", leaf.T), p.NewVar("value", leaf.T)
		place := fmt.Sprintf("*(%s *)(e.at + %d)", t, leaf.Offset)
		fields += fmt.Sprintf(" %s v%d;", t, i)
		loads = append(loads, fmt.Sprintf("%s %s = %s, %s = e.v%d;", t, old.Ident(), place, value.Ident(), i))
		if u.Changes(i) {
			stores = append(stores, fmt.Sprintf("%s = %s;", place, old.Ident()))
		}
		held, applied.Values = append(held, old), append(applied.Values, value)
	}
	p.line("typedef struct { u8 *at;%s } go_entry_%d;", fields, number)
	p.line("INLINE void go_apply_%d(i64 *fault, go_quota quota, go_entry_%[1]d e) {", number)
	if p.facts.guarded(u) {
		p.line("go_add(fault, quota, (float *)e.at, e.v0);")
	} else {
		p.line("%s", strings.Join(loads, " "))
		p.scope(p.Combine(applied, held), held...)
		p.line("%s", strings.Join(stores, " "))
	}
	p.line("}")
}
