// Card packs what a machine with a card and no Go needs to test and time Tandem: the
// command, test binaries, the apps' sources, and run.sh, which runs them there.
//
//	go run ./benchmarks/card [--out FILE]
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/tandemrt/tandem/internal/safefile"
)

// maxPackBytes lets the pack and a copy of the source travel together in 64 MiB.
const maxPackBytes = 56 << 20

// binaries gives the package of each file in bin, whose tests it holds if it ends in .test.
var binaries = map[string]string{
	"tandem":          "./cmd/tandem",
	"endtoend.test":   "./internal/endtoend",
	"benchmarks.test": "./benchmarks",
	"corpus.test":     "./internal/translate/gen/corpus",
	"cuda.test":       "./devices/cuda",
	"linalg.test":     "./linalg",
	"nvml.test":       "./devices/nvml",
	"opencl.test":     "./devices/opencl",
}

func main() {
	out := pflag.String("out", "tandem-card.tar.gz", "write the pack to `FILE`")
	pflag.Parse()
	if pflag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "Usage: go run ./benchmarks/card [--out FILE]")
		os.Exit(2)
	}
	size, err := pack(context.Background(), ".", *out)
	if err != nil {
		fmt.Fprintln(os.Stderr, "card:", err)
		os.Exit(1)
	}
	fmt.Printf(`%s has %.1f MiB. On the machine with the card, with OUT set to a folder for the output:

  tar xzf %s -C /tmp
  /tmp/%[4]s/run.sh check
  /tmp/%[4]s/run.sh verify
  /tmp/%[4]s/run.sh time

Each part takes under 10 minutes. Then bring figures.txt here:

  go run ./benchmarks/regenerate --from figures.txt gpu
`, *out, float64(size)/(1<<20), filepath.Base(*out), packFolder)
}

// pack builds the repository in root, and returns the size of the pack.
func pack(ctx context.Context, root, out string) (int, error) {
	files, err := sources(root)
	if err != nil {
		return 0, err
	}
	dir, err := os.MkdirTemp("", "tandem-card-")
	if err != nil {
		return 0, err
	}
	defer func() { _ = os.RemoveAll(dir) }() // the pack is good without that
	for name, pkg := range binaries {
		files["bin/"+name] = filepath.Join(dir, name)
		if err := build(ctx, root, pkg, files["bin/"+name]); err != nil {
			return 0, err
		}
	}
	content, err := archive(files, maxPackBytes)
	if err != nil {
		return 0, err
	}
	return len(content), safefile.WriteBytes(out, 0o666, content)
}

func build(ctx context.Context, root, pkg, out string) error {
	args := []string{"build"}
	if filepath.Ext(out) == ".test" {
		args = []string{"test", "-c", "-vet=off"}
	}
	cmd := exec.CommandContext(ctx, "go", append(args, "-trimpath", "-ldflags=-s -w", "-o", out, pkg)...)
	cmd.Dir, cmd.Env = root, append(os.Environ(), "GOOS=linux")
	if printed, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build %s: %w\n%s", pkg, err, printed)
	}
	return nil
}
