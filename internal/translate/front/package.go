// Package front turns Go source into the typed form of package ir, or says why
// it cannot. It looks only at kernels and what they reach, and needs neither a
// module nor a Go installation.
package front

import (
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/scanner"
	"go/token"
	"go/types"
	"slices"

	"github.com/tandemrt/tandem/internal/suggest"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// File is a Go source file.
type File struct{ Name, Text string }

// Package is a set of parsed and type-checked files. It is immutable.
type Package struct {
	fset    *token.FileSet
	text    map[*token.File]string
	decls   map[string][]*decl // by name, or type.method; more than one is an error in the source
	kernels []*marked
	types   *types.Package
	info    *types.Info
	errs    []types.Error // of all the code checked; each kernel answers for its own
}

// Kernel is a translated kernel and its origin.
type Kernel struct {
	// Instances has an entry for each choice of the type parameters, or just one.
	Instances []*ir.Kernel
	Name      string
	Signature
	Hash     string
	Doc      string
	Position token.Position
	// Helpers names the constants and plain functions that only its directives may mention.
	Helpers []string
	Files   []string // that hold the kernel or what it reaches, sorted
}

func newPackage() *Package {
	return &Package{fset: token.NewFileSet(), text: map[*token.File]string{}, decls: map[string][]*decl{}}
}

// Load parses the files of one package and finds its kernels.
func Load(files []File) (*Package, error) {
	p := newPackage()
	var parsed []*ast.File
	for _, file := range files {
		f, err := parser.ParseFile(p.fset, file.Name, file.Text, parser.ParseComments|parser.SkipObjectResolution)
		if list, ok := errors.AsType[scanner.ErrorList](err); ok {
			return nil, list[0]
		} else if err != nil {
			return nil, err
		}
		if len(parsed) > 0 && f.Name.Name != parsed[0].Name.Name {
			return nil, p.errorf(f.Name, "package %s differs from package %s of %s: keep a kernel's files in one package",
				f.Name.Name, parsed[0].Name.Name, files[0].Name)
		}
		parsed = append(parsed, f)
		p.text[p.fset.File(f.FileStart)] = file.Text
		p.index(f)
		if err := p.findKernels(f); err != nil {
			return nil, err
		}
	}
	if len(p.kernels) > 0 {
		p.check(parsed)
	}
	return p, nil
}

// Name returns the name of a package that has a kernel.
func (p *Package) Name() string { return p.types.Name() }

// Is reports whether pkg is the package itself.
func (p *Package) Is(pkg *types.Package) bool { return pkg == p.types }

// Names returns the kernels in the order of the source.
func (p *Package) Names() []string {
	var names []string
	for _, fn := range p.kernels {
		if !slices.Contains(names, fn.Name.Name) {
			names = append(names, fn.Name.Name)
		}
	}
	return names
}

// Relaxed reports whether a kernel has the directive of that name.
func (p *Package) Relaxed(name string) bool {
	return slices.ContainsFunc(p.kernels, func(fn *marked) bool { return fn.Name.Name == name && fn.relaxed })
}

// Declared returns where a name is declared at the package's level, if it is.
func (p *Package) Declared(name string) (token.Position, bool) {
	if decls := p.decls[name]; len(decls) > 0 {
		return p.fset.Position(decls[0].name.Pos()), true
	}
	return token.Position{}, false
}

// Kernel translates one kernel.
func (p *Package) Kernel(name string) (*Kernel, error) {
	at := slices.IndexFunc(p.kernels, func(fn *marked) bool { return fn.Name.Name == name })
	if at < 0 {
		if decls := p.decls[name]; len(decls) > 0 && decls[0].function() != nil {
			return nil, p.errorf(decls[0].name, "%s is not a kernel: put the line %s above it", name, kernelDirective)
		}
		return nil, suggest.Unknown("kernel", name, p.Names())
	}
	fn := p.kernels[at]
	if fn.Recv != nil {
		return nil, p.errorf(fn.Name, "kernel %s is a method: make it a plain function", name)
	}
	reached, err := p.reach(fn)
	if err != nil {
		return nil, err
	}
	k := &Kernel{Name: name, Hash: p.hash(fn, reached), Doc: fn.Doc.Text(), Position: p.fset.Position(fn.Name.Pos())}
	if err := p.instantiate(fn, k); err != nil {
		return nil, err
	}
	for _, name := range fn.helpers() {
		if helper := p.decls[name.Name][0].function(); helper == nil || helper.Type.TypeParams == nil {
			k.Helpers = append(k.Helpers, name.Name)
		}
	}
	for _, d := range reached {
		k.Files = append(k.Files, p.fset.File(d.name.Pos()).Name())
	}
	slices.Sort(k.Files)
	k.Files = slices.Compact(k.Files)
	return k, nil
}

func (p *Package) errorf(at ast.Node, format string, args ...any) error {
	return fmt.Errorf("%s: %s", p.fset.Position(at.Pos()), fmt.Sprintf(format, args...))
}
