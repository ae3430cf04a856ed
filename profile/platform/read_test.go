package platform

import (
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/taskrt/sim"
)

const sample = `name: workstation
cpu: {workers: 9, rate: 20GFlop/s, idle_power: 20W, busy_power: 0.1kW}
gpus:
  - {name: M2070, count: 2, memory: 5GB, to_gpu: 6.0GB/s, to_host: 6.5 GB/s, latency: 10us, idle_power: 30W, busy_power: 200W}
  - {name: igp, memory: shared, idle_power: 0, busy_power: 15W}
bus: 6.5GB/s
peer: {among: [m2070], bandwidth: 3.1GB/s, latency: 24µs, bus: true}
costs:
  gemm: {"m2070:1": 3ms, gpu: 2.82ms, cpu: 87.8ms}
  saxpy: {cpu: 1.2e+0ns/item, gpu: 5us + 0.01ns/item+1ps/op, along: [1, 3]}
  heat:
    - {ops: 1e6, cpu: 1ms}
    - {ops: 1_000_000_000, cpu: 2s}
`

func parse(t *testing.T, text string) *Platform {
	t.Helper()
	p, err := Parse("p.yaml", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func written(t *testing.T, p *Platform) string {
	var text strings.Builder
	if err := p.Write(&text); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func TestAFileIsReadAndWrittenBack(t *testing.T) {
	p := parse(t, sample)
	m := p.Machine
	for _, test := range [][2]any{
		{m.Devices[2].ID, "m2070:1"},
		{m.Devices[2].MemoryBytes, int64(5e9)},
		{m.Devices[3].SharesHost, true},
		{m.Links[1][0], sim.Link{Latency: 10 * time.Microsecond, Bandwidth: 6.5e9, BusCrossings: 1}},
		{m.Links[2][1], sim.Link{Latency: 24 * time.Microsecond, Bandwidth: 3.1e9, BusCrossings: 1}},
		{m.Links[1][3], sim.Link{}},
		{m.Power[0], sim.Power{Idle: 20, Busy: 100}},
		{p.Kernels["gemm"].Sizes[0].Costs[1].String(), "2.82ms"},
		{p.Kernels["gemm"].Sizes[0].Costs[2].String(), "3ms"},
		{p.Kernels["saxpy"].Sizes[0].Costs[3].String(), "5us + 0.01ns/item + 0.001ns/op"},
		{p.Kernels["heat"].Sizes[1].Ops, 1e9},
		{written(t, parse(t, written(t, p))), written(t, p)},
		{written(t, parse(t, "\ufeff"+strings.ReplaceAll(sample, "\n", "\r\n"))), written(t, p)},
	} {
		if !reflect.DeepEqual(test[0], test[1]) {
			t.Errorf("got %v, want %v", test[0], test[1])
		}
	}
}

func TestAMistakeGivesTheLineAndTheCause(t *testing.T) {
	for _, test := range []struct{ old, new, want string }{
		{"6.0GB/s", "6.0", "4: to_gpu: 6.0 has no unit"},
		{"6.0GB/s", "-6GB/s", "4: to_gpu: -6GB/s is negative"},
		{"6.0GB/s", "0GB/s", "4: to_gpu must be above 0"},
		{"6.0GB/s", "6GB", `4: to_gpu: 6GB is not a bandwidth`},
		{"6.0GB/s", "48Gb/s", "4: to_gpu: 48Gb/s may mean bits"},
		{"bus: 6.5", "bus: 6,5", "6: bus: 6,5GB/s has a decimal comma"},
		{"to_gpu: 6.0GB/s, ", "", "4: to_gpu is missing"},
		{"20GFlop/s", "-20GFlop/s", "2: rate: -20GFlop/s is negative"},
		{"workers: 9", "workers: 0", "2: workers must be a number from 1"},
		{"workers: 9", "workers: 1.5", "2: workers must be a whole number"},
		{"workers: 9", "wokers: 9", `2: unknown key "wokers"; did you mean "workers"`},
		{"count: 2", "count: 63", "5: there are more than the 63"},
		{"name: igp", "name: cpu", `5: a GPU cannot be named "cpu"`},
		{", idle_power: 0, busy_power: 15W", "", "5: idle_power and busy_power are missing"},
		{"[m2070]", "[m2070, cpu]", "7: peers are GPUs"},
		{"bus: true", "bus: 3GB/s", "7: bus: say whether"},
		{"gpu: 2.82ms", "igq: 2.82ms", `9: unknown device "igq"; did you mean "igp"`},
		{"87.8ms", "87.8", "9: 87.8 has no unit"},
		{"0.01ns/item", "0.01ns/row", `10: a time is for a task, an item or an op`},
		{"ops: 1e6, ", "", "13: each of a kernel's several costs"},
		{"name: workstation", "version: 2", "1: the file is of version 2"},
		{sample, "cpu: {workers: 1}\ncosts:\n  gemm: {gpu: 1ms}", "3: no device can run gemm"},
		{sample, "name: x", "1: cpu is missing"},
		{sample, "cpu:", "1: workers is missing"},
	} {
		_, err := Parse("p.yaml", []byte(strings.Replace(sample, test.old, test.new, 1)))
		if !errors.Is(err, invalid.Err) || !strings.Contains(err.Error(), "p.yaml:"+test.want) {
			t.Errorf("%s: got %v, want %s", test.new, err, test.want)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		if p, err := Parse("p.yaml", []byte(text)); err == nil {
			written(t, p)
		} else if !errors.Is(err, invalid.Err) {
			t.Errorf("%v is not bad input", err)
		}
	})
}
