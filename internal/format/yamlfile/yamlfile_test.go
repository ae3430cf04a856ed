package yamlfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tandemrt/tandem/internal/invalid"
)

func parse(text string) (*Node, error) { return Parse("f.yaml", []byte(text), "keys") }

func expectMistake(t *testing.T, err error, want string) {
	t.Helper()
	if !errors.Is(err, invalid.Err) || !strings.Contains(err.Error(), want) {
		t.Errorf("got error %.200v, want %q in it", err, want)
	}
}

func TestLimits(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	if _, err := parse(nested(maxDepth)); err != nil {
		t.Error(err)
	}
	chain := "a0: &a0 []\n"
	for i := range maxDepth {
		chain += fmt.Sprintf("a%d: &a%[1]d [*a%d]\n", i+1, i)
	}
	for _, c := range [][2]string{
		{nested(maxDepth + 1), "f.yaml:1: values are nested over 100 deep"},
		{nested(20_000), "depth"},
		{strings.Repeat("#", maxFileBytes+1), "over 4 MiB"},
		{"? " + strings.Repeat("k", maxKeyBytes+1) + "\n: 1", "over 1024 bytes"},
		{chain, "nested over 100 deep"},
		{"a: &a " + strings.Repeat("x", 1<<16) + "\nb: [" + strings.Repeat("*a,", 300) + "]", "over 16 MiB of text"},
	} {
		_, err := parse(c[0])
		expectMistake(t, err, c[1])
	}
	path := filepath.Join(t.TempDir(), "big.yaml")
	if err := errors.Join(os.WriteFile(path, nil, 0o600), os.Truncate(path, maxTextBytes+1)); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadText(path); err == nil || !strings.Contains(err.Error(), "over 16 MiB") {
		t.Errorf("got error %v", err)
	}
}

func TestFieldsTakeAnyCaseButOnce(t *testing.T) {
	root, err := parse("x-home: 1\nName: a\nSIZE: 2")
	if err != nil {
		t.Fatal(err)
	}
	if fields, err := root.Fields("", "name", "size"); err != nil || len(fields) != 2 || fields["size"].Text != "2" {
		t.Errorf("got %v, %v", fields, err)
	}
	if root, err = parse("name: a\nName: b"); err == nil {
		_, err = root.Fields("", "name")
	}
	expectMistake(t, err, `f.yaml:2: the key "name" is repeated`)
}

// FuzzParse expects no panic, and a file and a line with every refusal.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"a: &a {b: [1, 'x']}\nc: {<<: *a, d: ! e}\n",
		"\uFEFFa:\r\n- f(x[0: 4], 1)\r\n- {init: random(0, 1), n:5}\r\n",
		"\xff\xfea\x00:\x00 \x001\x00",
		"---\n? [a]\n: |\n  text\n---\n\t- *a\n",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parse(text); err != nil {
			expectMistake(t, err, "f.yaml:")
		}
	})
}
