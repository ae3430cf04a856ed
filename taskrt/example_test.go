package taskrt_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
)

// addJob adds a number to each element of a view.
type addJob struct {
	view   *array.Array[int]
	amount int
}

func (j addJob) Name() string                { return "add" }
func (j addJob) Uses() []data.Use            { return []data.Use{{View: data.ViewOf(j.view), Mode: data.Write}} }
func (j addJob) CanRun(device int) bool      { return device == sched.CPU }
func (j addJob) Cost(int) (sched.Cost, bool) { return sched.Cost{}, false }

func (j addJob) Run(a *taskrt.Activation) error {
	arg := a.Arg(0)
	for i := range j.view.Len() {
		data.Elements[int](arg.Host)[arg.Offset+i] += j.amount
	}
	return nil
}

// The first two tasks may run at once, since their regions are disjoint. The third waits for both.
func Example() {
	policy, err := sched.Parse("lws")
	if err != nil {
		log.Fatal(err)
	}
	engine := taskrt.Start(taskrt.Config{Cores: make([]taskrt.Core, 2), Policies: taskrt.Policies{policy, policy, policy, policy}})

	ctx, x := context.Background(), array.New[int](4)
	engine.Submit(ctx, addJob{x.Slice(array.Span(0, 2)), 1}, new(taskrt.Options))
	engine.Submit(ctx, addJob{x.Slice(array.Span(2, 4)), 2}, new(taskrt.Options))
	engine.Submit(ctx, addJob{x.Slice(array.Span(1, 3)), 10}, new(taskrt.Options))
	fmt.Println(x.Read(ctx))
	if err := engine.Close(); err != nil {
		log.Fatal(err)
	}
	// Output: [1 11 12 2] <nil>
}
