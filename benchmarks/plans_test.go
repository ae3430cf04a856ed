package benchmarks

import (
	"fmt"
	"runtime"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/internal/testenv"
)

// A change that is not meant to alter a plan, or the tasks that carry it out, leaves this record as it is.
func TestThePlanningCasesAreAsRecorded(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the record is from amd64, and other processors round differently")
	}
	var lines []string
	for i, name := range studyPlatforms {
		for j, job := range studyJobs {
			r, err := platform(t, name).Simulate(t.Context(), job.shape(t), tandem.ModelError(0.05), tandem.Seed(uint64(i*len(studyJobs)+j)))
			must(t, err)
			var tasks, bytes int64
			for _, d := range r.Devices {
				tasks, bytes = tasks+d.Tasks, bytes+d.BytesIn
			}
			lines = append(lines, fmt.Sprintf("%s, %s: %s %.4v in %d slices; predicted %v, simulated %v, %d tasks, %d bytes",
				name, job, r.Plan.Strategy, r.Plan.Shares, r.Plan.Slices, r.Plan.Predicted, r.Time, tasks, bytes))
		}
	}
	testenv.Recorded(t, "testdata/plans.txt", lines)
}
