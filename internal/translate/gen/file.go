package gen

import (
	"bytes"
	"fmt"
	"go/token"
	"go/types"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tandemrt/tandem/internal/translate/front"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

const module = "github.com/tandemrt/tandem"

// file is a generated file in the making.
type file struct {
	pkg      *front.Package
	body     bytes.Buffer
	imports  map[string]bool
	declared map[string]bool
	sources  []string          // the paths of the embedded files
	support  map[string]string // shared functions and tables, by name
	tables   map[string]string // the names of variables, by their literals
	errs     []error
}

func newFile(pkg *front.Package) *file {
	return &file{pkg: pkg, imports: map[string]bool{}, declared: map[string]bool{}, support: map[string]string{}, tables: map[string]string{}}
}

func (f *file) line(format string, args ...any) { fmt.Fprintf(&f.body, format+"\n", args...) }

// reserve claims a name at the package's level.
func (f *file) reserve(name string) string {
	if position, taken := f.pkg.Declared(name); taken {
		f.errs = append(f.errs, fmt.Errorf("%s: the generated code needs the name %s: rename this declaration", position, name))
	}
	f.declared[name] = true
	return name
}

// name claims a name that belongs to a kernel.
func (f *file) name(k *front.Kernel, name string) string {
	if f.declared[name] {
		f.errs = append(f.errs, fmt.Errorf("%s: the name %s is generated twice: rename kernel %s", k.Position, name, k.Name))
	}
	return f.reserve(name)
}

// use imports a package and returns its name.
func (f *file) use(importPath string) string {
	if !f.imports[importPath] {
		f.imports[importPath] = true
		f.reserve(path.Base(importPath))
	}
	return path.Base(importPath)
}

// need adds a shared declaration and returns its name.
func (f *file) need(name, definition string) string {
	if f.support[name] == "" {
		f.support[f.reserve(name)] = definition
	}
	return name
}

// embed returns the variable that holds a source file.
func (f *file) embed(source string) string {
	if !slices.Contains(f.sources, source) {
		f.reserve(sourceVar(len(f.sources)))
		f.sources = append(f.sources, source)
	}
	return sourceVar(slices.Index(f.sources, source))
}

func sourceVar(i int) string { return fmt.Sprint("tandemSource", i) }

func (f *file) kernel(k *front.Kernel) {
	first, size := utf8.DecodeRuneInString(k.Name)
	constructor := string(unicode.ToUpper(first)) + k.Name[size:]
	if constructor == k.Name || !token.IsExported(constructor) {
		f.errs = append(f.errs, fmt.Errorf("%s: the constructor of kernel %s is its name with a capital letter: start the name with a lower-case letter", k.Position, k.Name))
		return
	}
	for _, imported := range []string{module, module + "/array", module + "/devices"} {
		f.use(imported)
	}
	variable := f.name(k, k.Name+"Kernel")
	f.constructor(k, f.name(k, constructor), variable)

	f.line("var %s = tandem.Generated(tandem.Definition{\nName: %q,\nHash: %q,\nFiles: []tandem.SourceFile{", variable, k.Name, k.Hash)
	for _, source := range k.Files {
		f.line("{Name: %q, Text: %s},", filepath.Base(source), f.embed(source))
	}
	f.line("},")
	instances := k.Instances[:min(len(k.Instances), maxLoops)]
	loopOf := func(instance *ir.Kernel) string {
		name := k.Name + "Loop"
		for t := range strings.FieldsFuncSeq(instance.Types, func(r rune) bool { return r == ',' || r == ' ' }) {
			name += strings.ToUpper(t[:1]) + t[1:]
		}
		return name
	}
	if k.TypeParams == nil {
		f.line("Loop: %s,", loopOf(instances[0]))
	} else {
		f.line("Loops: map[string]func(*devices.Launch) error{")
		for _, instance := range instances {
			f.line("%q: %s,", instance.Types, loopOf(instance))
		}
		f.line("},")
	}
	f.line("})\n")
	for _, instance := range instances {
		f.loop(k, instance, f.name(k, loopOf(instance)))
	}
}

// maxLoops serves one type parameter that admits every number. The further
// instances of a kernel need a compiler.
const maxLoops = 12

// typeName returns a type as the generated file must write it. A number of a
// named type is passed as the plain one.
func (f *file) typeName(t types.Type) string {
	if basic, ok := t.Underlying().(*types.Basic); ok {
		return types.Typ[basic.Kind()].Name()
	}
	return types.TypeString(t, func(pkg *types.Package) string {
		if f.pkg.Is(pkg) {
			return ""
		}
		return f.use(pkg.Path())
	})
}

func (f *file) constructor(k *front.Kernel, name, variable string) {
	f.line("// %s returns a step that calls the kernel %s.", name, k.Name)
	if k.Doc != "" {
		f.line("//")
		for line := range strings.Lines(k.Doc) {
			f.line("// %s", strings.TrimSuffix(line, "\n"))
		}
	}
	var params, typeNames, args []string
	for _, p := range k.Formals {
		param, t := p.Name, f.typeName(p.Type)
		for param == "tandem" || param == variable || slices.Contains(params, param) {
			param += "_"
		}
		if p.Rank > 0 {
			t, args = "*array.Array["+t+"]", append(args, "tandem.ArrayArg("+param+")")
		}
		for _, leaf := range p.Leaves {
			args = append(args, "tandem.ScalarArg("+param+leaf.Text+")")
		}
		params, typeNames = append(params, param), append(typeNames, t)
	}
	for i, t := range typeNames {
		if i+1 == len(typeNames) || typeNames[i+1] != t {
			params[i] += " " + t
		}
	}
	f.line("func %s%s(%s) tandem.Step {\nreturn %s.Call(%s)\n}\n", name, f.typeParams(k), strings.Join(params, ", "), variable, strings.Join(args, ", "))
}

func (f *file) typeParams(k *front.Kernel) string {
	var list []string
	for _, p := range k.TypeParams {
		constraint := f.typeName(p.Constraint())
		if p.Loose {
			constraint = "interface{ " + constraint + "; tandem.Scalar }"
		}
		list = append(list, p.Obj().Name()+" "+constraint)
	}
	if list == nil {
		return ""
	}
	return "[" + strings.Join(list, ", ") + "]"
}

// finish returns the whole file, not yet formatted.
func (f *file) finish(kernels []*front.Kernel) []byte {
	f.line("// tandemKernels lists the kernels of the package.\nvar %s = []*tandem.Kernel{", f.reserve("tandemKernels"))
	for _, k := range kernels {
		f.line("%sKernel,", k.Name)
	}
	f.line("}\n\n// Nothing else need refer to these, and linters would call them unused.\nvar (\n_ = tandemKernels")
	for _, k := range kernels {
		if args := k.Instances[0].Types; args != "" {
			f.line("_ = %s[%s]", k.Name, args)
		} else {
			f.line("_ = %s", k.Name)
		}
		for _, helper := range k.Helpers {
			f.line("_ = %s", helper)
		}
	}
	f.line(")\n")
	for i, source := range f.sources {
		pattern := filepath.Base(source)
		if strings.ContainsAny(pattern, "*?[\\\"'`<>|:") {
			f.errs = append(f.errs, fmt.Errorf("%s: Go cannot embed a file of this name: remove the punctuation from it", source))
		} else if strings.ContainsFunc(pattern, unicode.IsSpace) {
			pattern = `"` + pattern + `"`
		}
		f.line("//go:embed %s\nvar %s string\n", pattern, sourceVar(i))
	}
	for _, name := range slices.Sorted(maps.Keys(f.support)) {
		f.line("%s\n", f.support[name])
	}

	standard, ours := "_ \"embed\"\n", ""
	for _, imported := range slices.Sorted(maps.Keys(f.imports)) {
		if strings.HasPrefix(imported, module) {
			ours += fmt.Sprintf("%q\n", imported)
		} else {
			standard += fmt.Sprintf("%q\n", imported)
		}
	}
	return fmt.Appendf(nil, "%s\n\npackage %s\n\nimport (\n%s\n%s)\n\n%s", header, f.pkg.Name(), standard, ours, &f.body)
}
