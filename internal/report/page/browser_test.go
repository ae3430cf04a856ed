package page

import (
	"context"
	"encoding/json"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tandemrt/tandem/analyze"
	"github.com/tandemrt/tandem/internal/testenv"
)

// visited is what testdata/visit.js found.
type visited struct {
	Title, Window, WindowAtLast, Tip, Error string
	Kernels                                 []string
	Elements                                int
	Painted, Panned, Chosen                 bool
	// DrawMs is the mean time of drawing the whole run, and LoadMs that of the page's script.
	DrawMs, LoadMs float64
}

// visit opens a page in Chromium, with a script that uses it as a person would.
func visit(t testing.TB, page string) (v visited) {
	chromium, dir := testenv.Program(t, "chromium", "chromium"), t.TempDir()
	visitor, err := os.ReadFile("testdata/visit.js")
	if err != nil {
		t.Fatal(err)
	}
	page = strings.Replace(page, "script-src ", "script-src 'nonce-test' ", 1)
	page = strings.Replace(page, "</main>", `</main><script nonce="test">`+string(visitor)+"</script>", 1)
	path := filepath.Join(dir, "report.html")
	if err := os.WriteFile(path, []byte(page), 0o666); err != nil {
		t.Fatal(err)
	}
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update",
		"--disable-sync", "--window-size=1300,900", "--user-data-dir=" + filepath.Join(dir, "profile"), "--dump-dom", path,
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // without which it does not start as root
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	dom, err := exec.CommandContext(ctx, chromium, args...).Output()
	found := regexp.MustCompile(`<output>(.*)</output>`).FindSubmatch(dom)
	if err != nil || found == nil {
		t.Fatalf("chromium: %v, with %d bytes and no result", err, len(dom))
	}
	if err := json.Unmarshal([]byte(html.UnescapeString(string(found[1]))), &v); err != nil || v.Error != "" {
		t.Fatal(err, v.Error)
	}
	return v
}

// crowded returns the page of 100,000 tasks in three chains, with an odd name wherever a user can put one.
func crowded(t testing.TB) string {
	b := newBuilder(testenv.OddNames...)
	for i := range 100_000 {
		if task := b.task(i%3, 0, 10*i, 10*i+29); task >= 3 {
			b.follow(task, task-3)
		}
	}
	odd, plan := testenv.OddNames[0], halves()
	b.Lanes[gpu].Name, b.Lanes[gpu].Device, plan.Shares[0].Device, plan.Reason, plan.Notes = odd, odd, odd, odd, testenv.OddNames
	plan.Candidates, plan.Phases = []analyze.Candidate{{Skipped: odd, Scheduler: odd}}, []analyze.Phase{{Kernels: testenv.OddNames}}
	return b.page(t, Run{Title: odd, Plan: plan, Notes: testenv.OddNames, Sweep: []analyze.Point{{Predicted: time.Second}, {Beta: 1, Predicted: time.Second}}})
}

func TestInChromium(t *testing.T) {
	page := crowded(t)
	if regexp.MustCompile(`(?i)<img|<link|href=|https?://`).MatchString(page) || len(page) > 5<<20 {
		t.Errorf("the page, of %d bytes, is too large, refers to another, or has a user's markup", len(page))
	}
	v := visit(t, page)
	if v.Title != testenv.OddNames[0]+" · Tandem" {
		t.Errorf("the title is %q", v.Title)
	}
	for _, name := range testenv.OddNames {
		if !slices.Contains(v.Kernels, short(name)) {
			t.Errorf("%q is not in the legend, %q", name, v.Kernels)
		}
	}
	if !v.Painted || !v.Panned || !v.Chosen || v.Elements > 4000 || !strings.HasPrefix(v.Window, "244 us from ") || v.WindowAtLast != "" {
		t.Errorf("got %+v", v)
	}
	if !strings.Contains(v.Tip, "\ncpu 0, at ") || !strings.Contains(v.Tip, "\n29 us, predicted 29 us") {
		t.Errorf("the tip is %q", v.Tip)
	}
}

func BenchmarkInChromium(b *testing.B) {
	page := crowded(b)
	var draws, loads []float64
	for b.Loop() {
		v := visit(b, page)
		draws, loads = append(draws, v.DrawMs), append(loads, v.LoadMs)
	}
	slices.Sort(draws)
	slices.Sort(loads)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(draws[len(draws)/2], "ms/draw")
	b.ReportMetric(loads[len(loads)/2], "ms/load")
	b.ReportMetric(float64(len(page))/1e6, "MB")
}
