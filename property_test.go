package tandem_test

import (
	"fmt"
	"testing"

	"github.com/tandemrt/tandem"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
	"github.com/tandemrt/tandem/sched"
)

func runSeeds(t *testing.T, rt *tandem.Runtime, seeds uint64, extra ...func(*RandomProgram) (tandem.Step, func())) {
	for seed := range uint64(Cases(int(seeds))) {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			p := NewRandomProgram(t, rt, seed)
			p.Extra = extra
			p.Run(60)
		})
	}
}

func TestRandomProgramsGiveTheSerialResult(t *testing.T) {
	t.Run("three devices, two of them peers", func(t *testing.T) {
		runSeeds(t, Open(t, tandem.CPUs(3), tandem.Use(Jittery(t, "test:0"), Jittery(t, "test:1"), Jittery(t, "test:2"))), 100)
	})
	t.Run("short of memory", func(t *testing.T) {
		const twoArrays = 2 * Side * Side * 4
		runSeeds(t, Open(t, tandem.DeviceMemory(twoArrays), tandem.Use(Jittery(t, "test:0"), Jittery(t, "test:1"))), 100)
	})
	for _, m := range Machines[1:] {
		t.Run(m.Name, func(t *testing.T) { runSeeds(t, m.Open(t), 3) })
	}
}

func TestRandomTasksGiveTheSerialResultUnderEveryPolicy(t *testing.T) {
	for _, policy := range append(sched.Names(), "heteroprio:locality=on", EagerPlanner) {
		t.Run(policy, func(t *testing.T) {
			rt := Open(t, tandem.CPUs(3), tandem.Scheduler(policy), tandem.DeviceMemory(3*Side*Side*4),
				tandem.Throttle(tandem.Limits{Tasks: 50}), tandem.Use(Jittery(t, "test:0"), Jittery(t, "test:1")))
			runSeeds(t, rt, 12, RandomTasks, RandomTasks, RandomTasks, RandomTasks)
		})
	}
}
