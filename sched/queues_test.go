package sched

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestLadderAgreesWithASortedList(t *testing.T) {
	type item struct{ priority, id int }
	r := rand.New(rand.NewPCG(1, 2))
	var l bucketQueue[item]
	var list []item
	for id := range 20000 {
		if growing := id/500%2 == 0; len(list) == 0 || (r.IntN(3) > 0) == growing {
			it := item{r.IntN(1 + id/1000), id}
			l.push(it.priority, it)
			list = append(list, it)
			slices.SortStableFunc(list, func(a, b item) int { return b.priority - a.priority })
			continue
		}
		at := r.IntN(l.top().size)
		if got := l.remove(at); got != list[at] || got.priority != list[0].priority {
			t.Fatalf("step %d: got %v, want %v", id, got, list[at])
		}
		list = slices.Delete(list, at, at+1)
	}
}

func TestEagerAndPrioOrder(t *testing.T) {
	for spec, want := range map[string]string{"eager": "abde", "prio": "bead"} {
		p, pinned := open(t, spec, machine(1, 1)), task("c", 0, ms).urgent(9)
		pushAll(p, None, task("a", ms, ms), task("b", ms).urgent(1), pinned, task("d", ms), task("e", ms, ms).urgent(1))
		expect(t, spec, drain(p, 0), want)
		expect(t, spec+", prefetch of a pinned task", pinned.prefetched.Load(), 1+1)
	}
}

func TestRandomDrawsByNominalSpeedAndSeed(t *testing.T) {
	m := machine(5, 1)
	tasks := repeat(6000, func() *fake { return task("k", ms, ms) })
	wakes := pushAll(open(t, "random", m), None, tasks...)
	counts := make([]int, len(m.Workers))
	for _, w := range wakes {
		counts[w]++
	}
	if slices.Min(counts[:5]) < 150 || slices.Max(counts[:5]) > 250 {
		t.Errorf("the workers got %v, want about 200 a core", counts)
	}
	m.Seed++
	if slices.Equal(wakes, pushAll(open(t, "random", m), None, tasks...)) {
		t.Error("another seed gave the same draws")
	}
}

func TestStealingOrder(t *testing.T) {
	for _, spec := range []string{"ws", "lws"} {
		fill := func() Policy {
			p := open(t, spec, machine(1, 1))
			pushAll(p, None, task("a", ms, ms))
			pushAll(p, 0, task("1", ms, ms), task("2", ms, ms), task("!", ms, ms).urgent(1), task("3", ms, ms))
			pushAll(p, None, task("b", ms, ms), task("c", ms, ms), task("*", ms).urgent(2))
			return p
		}
		expect(t, spec+", the owner", drain(fill(), 0), "*!321acb")
		expect(t, spec+", a thief", drain(fill(), 1), "b!ac123")
	}
}

func TestStealingGoesDepthFirst(t *testing.T) {
	const depth = 10
	tasks := repeat(1<<depth-1, func() *fake { return task("k", us) })
	for i := 1; i < len(tasks); i++ {
		tasks[(i-1)/2].then(tasks[i])
	}
	ready, limit := 1, 0
	for _, r := range play(t, "lws", machine(1, 0), tasks) {
		ready += len(r.task.successors) - 1
		limit = max(limit, ready)
	}
	expect(t, "most tasks ready at once", limit, depth)
}

func TestVictims(t *testing.T) {
	m := Machine{Workers: []Worker{{Node: 0}, {Device: 1}, {Node: 3}, {Node: 1}, {Node: 0}}}
	for spec, want := range map[string]string{"lws": "44332211", "ws": "12341234"} {
		p := open(t, spec, m)
		for i, kind := range []string{"1", "2", "3", "4"} {
			pushAll(p, 1+i, task(kind, ms, ms), task(kind, ms, ms))
		}
		expect(t, spec, drain(p, 0), want)
	}
}

func TestDepKeepsChainsOnOneDevice(t *testing.T) {
	m, link := machine(2, 1), func() *fake { return task("k", 3*ms, ms) }
	chains := [][]*fake{chain(20, link), chain(30, link), chain(10, link)}
	devices := map[*fake]int{}
	for _, r := range play(t, "dep", m, slices.Concat(chains...)) {
		devices[r.task] = m.Workers[r.worker].Device
	}
	used := map[int]bool{}
	for i, c := range chains {
		used[devices[c[0]]] = true
		if slices.ContainsFunc(c, func(f *fake) bool { return devices[f] != devices[c[0]] }) {
			t.Errorf("chain %d changed devices", i)
		}
	}
	expect(t, "devices used", len(used), 2)
}

func TestDepIsBreadthFirstAndSharesOnlyABacklog(t *testing.T) {
	p := open(t, "dep", machine(1, 1))
	pushAll(p, None, task("a", ms, ms))
	pushAll(p, 0, task("b", ms, ms), task("c", ms, ms))
	pushAll(p, None, task("d", ms, ms))
	expect(t, "order", drain(p, 0), "abcd")

	pushAll(p, 0, task("a", ms, ms), task("b", ms, ms), task("c", ms, ms))
	expect(t, "the other device", drain(p, 1), "ab")
	expect(t, "the releasing device", drain(p, 0), "c")
}

func TestDepFollowsTheDataOfALateSubmission(t *testing.T) {
	p := open(t, "dep", machine(1, 1))
	pushAll(p, None, task("g", ms, ms).lacking(CPU, 100, ms), task("h", ms, ms).lacking(1, 100, ms))
	expect(t, "the core", drain(p, 0), "h")
	expect(t, "the accelerator", drain(p, 1), "g")
}
