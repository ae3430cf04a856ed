package testenv

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}

// Recorded compares lines with those of a file. With TANDEM_TEST_UPDATE set, it writes the file instead.
func Recorded(t *testing.T, path string, lines []string) {
	t.Helper()
	if os.Getenv("TANDEM_TEST_UPDATE") != "" {
		if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	recorded := strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
	gone, added := without(recorded, lines), without(lines, recorded)
	if len(gone)+len(added) > 0 {
		t.Errorf("%s differs; if that is meant, run the test with TANDEM_TEST_UPDATE=1.\nIt has\n%s\nand not\n%s",
			path, strings.Join(gone, "\n"), strings.Join(added, "\n"))
	}
}
