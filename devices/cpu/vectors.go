package cpu

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tandemrt/tandem/devices"
)

var remark = regexp.MustCompile(`kernel\.c:(\d+):\d+: (?:optimized: loop vectorized|remark: vectorized loop)`)

// Vectorised asks the compiler what it makes of a program's C. It returns how many
// loops the source marks as fit for vectors, and how many of those became so. If there
// is no compiler, the error wraps devices.ErrUnsupported.
func (d *Device) Vectorised(source string) (done, marked int, err error) {
	cc, err := d.toolchain.compiler()
	if err != nil {
		return 0, 0, fmt.Errorf("%w: %w", devices.ErrUnsupported, err)
	}
	log, err := d.toolchain.remarks(cc, source)
	if err != nil {
		return 0, 0, err
	}
	var reported []int
	for _, match := range remark.FindAllStringSubmatch(log, -1) {
		line, _ := strconv.Atoi(match[1]) // it is digits
		reported = append(reported, line-1)
	}
	lines := strings.Split(source, "\n")
	for first, line := range lines {
		indent, rest, found := strings.Cut(line, "#pragma omp simd")
		if !found || strings.HasSuffix(rest, "/* copies */") {
			continue
		}
		last := first + slices.Index(lines[first:], indent+"}")
		if marked++; slices.ContainsFunc(reported, func(line int) bool { return first <= line && line <= last }) {
			done++
		}
	}
	return done, marked, nil
}

func (t *toolchain) remarks(cc *compiler, source string) (string, error) {
	b, err := t.newBuild(cc, source)
	if err != nil {
		return "", err
	}
	defer b.remove()
	for _, flags := range flagSets() { // a real build takes the first that works
		for _, asks := range []string{"-fopt-info-vec-optimized", "-Rpass=loop-vectorize"} { // gcc, then clang
			if log, err := b.run(append([]string{asks}, flags...)...); err == nil {
				return string(log), nil
			}
		}
	}
	return "", fmt.Errorf("%s does not tell which loops it vectorises", cc.command[0])
}
