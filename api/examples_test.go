package api

import (
	"go/ast"
	"go/build"
	"go/doc"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestEveryPackageHasACommentAndAnExampleThatRuns(t *testing.T) {
	withExample := 0
	for _, pkg := range publicFolders(t) {
		if !strings.HasPrefix(pkg.Doc, "Package "+pkg.Name+" ") {
			t.Errorf("%s has no comment that starts with \"Package %s\"", pkg.Dir, pkg.Name)
		}
		name := strings.TrimPrefix(filepath.ToSlash(pkg.Dir), "../")
		if name == ".." {
			name = pkg.Name
		}
		if !exportsAnything(t, pkg) {
			continue
		}
		withExample++
		if !slices.ContainsFunc(examples(t, pkg), func(e *doc.Example) bool { return e.Output != "" }) {
			t.Errorf("%s has no example that ends with \"// Output:\"", name)
		}
	}
	if withExample < 32 {
		t.Errorf("only %d packages were found", withExample)
	}
}

// publicFolders returns the packages that another module can import.
func publicFolders(t *testing.T) (packages []*build.Package) {
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if name := entry.Name(); name == "internal" || name == "testdata" || name[0] == '.' && path != ".." {
			return fs.SkipDir
		}
		if pkg, err := build.ImportDir(path, 0); err == nil && !pkg.IsCommand() && len(pkg.GoFiles) > 0 {
			packages = append(packages, pkg)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return packages
}

func parse(t *testing.T, pkg *build.Package, names []string) (files []*ast.File) {
	for _, name := range names {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(pkg.Dir, name), nil, parser.ParseComments)
		must(t, err)
		files = append(files, file)
	}
	return files
}

func exportsAnything(t *testing.T, pkg *build.Package) bool {
	return slices.ContainsFunc(parse(t, pkg, pkg.GoFiles), ast.FileExports)
}

func examples(t *testing.T, pkg *build.Package) []*doc.Example {
	return doc.Examples(parse(t, pkg, slices.Concat(pkg.TestGoFiles, pkg.XTestGoFiles))...)
}
