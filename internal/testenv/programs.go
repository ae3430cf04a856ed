package testenv

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// Program returns the path of a program that works, which Debian has in the given package.
func Program(t testing.TB, name, debian string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "this test needs %s (apt install %s)", name, debian)
	}
	switch name {
	case "cc", "gcc", "clang":
		probe(t, debian+" libc6-dev", "probe.c", "#include <stdint.h>\nint main(void) {}", path, "probe.c")
	case "g++":
		probe(t, debian, "probe.cc", "#include <string_view>\nint main() { std::string_view s; }", path, "-std=c++17", "probe.cc")
	case "dot":
		probe(t, debian, "probe.dot", "digraph {}", path, "-Tsvg", "probe.dot")
	case "chromium": // whose sandbox may be forbidden
		line := []string{path, "--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--user-data-dir=profile", "--dump-dom", "probe.html"}
		if os.Geteuid() == 0 {
			line = append(line, "--no-sandbox")
		}
		probe(t, debian, "probe.html", "", line...)
	}
	return path
}

var probes sync.Map // of command lines to func() error

// probe ends the test unless a command succeeds in a folder that holds one file. A program may
// be installed without the headers, libraries or rights that it needs.
func probe(t testing.TB, debian, file, content string, line ...string) {
	t.Helper()
	once, _ := probes.LoadOrStore(strings.Join(line, " "), sync.OnceValue(func() error {
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		cmd := exec.CommandContext(ctx, line[0], line[1:]...)
		cmd.Dir, cmd.WaitDelay = t.TempDir(), time.Second
		if err := os.WriteFile(filepath.Join(cmd.Dir, file), []byte(content), 0o600); err != nil {
			return err
		}
		if out, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("%s: %w\n%s", cmd, err, out)
		}
		return nil
	}))
	if err := once.(func() error)(); err != nil {
		Missing(t, "this test needs a complete installation (apt install %s): %v", debian, err)
	}
}

// OddNames are names that users may give, and that must stay text wherever they are written.
var OddNames = []string{
	`</script><img src=x onerror="document.title='run'">`, `<!--<script>`, `a "b" \ c\`, "two\nlines\r\x00\x1b[2J",
	"{{.Title}} %s ${x} &lt;", "# ½ 核 \u202eright \xff", "",
}
