package endtoend_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	k "github.com/tandemrt/tandem/internal/testkernels"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
	"github.com/tandemrt/tandem/sched"
)

func TestAMisspeltKindIsAnError(t *testing.T) {
	ctx, a := t.Context(), array.New[int32](4)
	for _, policy := range []tandem.Option{tandem.Scheduler("heteroprio:cpu=lastWinz"), tandem.SchedulerWith("own", sched.Heteroprio{GPU: []string{"lastWinz"}}.New)} {
		rt, err := tandem.Open(tandem.Home(""), tandem.Devices("none"), policy)
		Must(t, err)
		_, simulated := Pair(t, SlowLink, "count: {cpu: 1us/item}").Simulate(ctx, k.Count(a), policy)
		for _, err := range []error{rt.Run(ctx, k.Count(a)), rt.Run(ctx, Do(Nothing)), rt.Close(), simulated} {
			if WantError(t, err, `"lastWinz"; did you mean "lastWins"?`); !errors.Is(err, tandem.ErrInvalid) {
				t.Errorf("%v is not ErrInvalid", err)
			}
		}
	}

	// A kind need not be in the step, nor be defined before it.
	rt, err := tandem.Open(tandem.Home(""), tandem.Devices("none"), tandem.Scheduler("heteroprio:cpu=lastWins>madeAfterwards>neverMadeAtAll"))
	Must(t, err)
	Must(t, rt.Run(ctx, Do(Nothing)))
	Must(t, rt.Run(ctx, tandem.NewCodelet("madeAfterwards", func(context.Context, int) error { return nil }).Call(0)))
	WantError(t, rt.Close(), `unknown kind of task "neverMadeAtAll"`)
}

func TestACallOnOneWorkerSaysSoOnce(t *testing.T) {
	rt := Open(t, Compiled(t)...)
	for n := 8; n < 11; n++ {
		Must(t, rt.Run(t.Context(), call(goKernel(t, "histogram"), array.New[int32](4), array.From(UpTo(n))).Over(n)))
	}
	notes := slices.DeleteFunc(rt.Notes(), func(note string) bool { return !strings.Contains(note, "histogram is not split") })
	if len(notes) != 1 || !strings.Contains(notes[0], "counts[") {
		t.Errorf("the notes are %q", rt.Notes())
	}
}

func TestADevicesMemoryErrorNamesItAndTheTask(t *testing.T) {
	p, a := Pair(t, SlowLink, "add: {cpu: 1ms, gpu: 1ms}"), array.New[int32](1<<20)
	step := Add.Call(AddArgs{Sum: tandem.Write(a), X: tandem.Read(array.New[int32](1 << 20))})
	_, err := p.Simulate(t.Context(), step.Strategy(tandem.OnlyGPU), tandem.DeviceMemory(1<<20))
	WantError(t, err, "add on "+p.Devices()[1].ID+": out of device memory")
}
