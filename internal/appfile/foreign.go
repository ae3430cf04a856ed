package appfile

import (
	"cmp"
	"math"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/internal/expr"
	"github.com/tandemrt/tandem/internal/translate/clsource"
)

// foreignKernel loads an entry that has OpenCL C or CUDA C, and perhaps more implementations.
func (l kernelLoader) foreignKernel(key *node, fields map[string]*node) (k *tandem.Kernel, err error) {
	file := tandem.KernelFile{Name: key.Text, FS: l.sources}
	if l.sources == nil {
		file.Dir = filepath.Dir(l.app.file)
	}
	if file.Defines, err = l.defines(fields["defines"]); err != nil {
		return nil, err
	}
	if file.Include, err = texts(fields["include"], "a folder"); err != nil {
		return nil, err
	}
	if file.Options, err = texts(fields["options"], "an option for the compiler"); err != nil {
		return nil, err
	}
	entry := cmp.Or(fields["entry"], key)
	for _, language := range []string{"opencl", "cuda", "go"} {
		source := fields[language]
		if source.Empty() {
			continue
		}
		// entry need only name the first implementation. The others may go by the key.
		next, err := l.implementation(language, file, source, entry)
		if k != nil && err != nil && entry != key {
			if byKey, failure := l.implementation(language, file, source, key); failure == nil {
				next, err = byKey, nil
			}
		}
		if err == nil && k != nil {
			next = k.Or(next)
			err = source.Wrap(next.Err())
		}
		if err != nil {
			return nil, err
		}
		k = next
	}
	return k, nil
}

func (l kernelLoader) implementation(language string, file tandem.KernelFile, source, entry *node) (k *tandem.Kernel, err error) {
	if language == "go" {
		return l.goKernel(source, entry)
	}
	if file.Path, err = source.Scalar("a file's name"); err != nil {
		return nil, err
	}
	if file.Entry, err = entry.Scalar("a kernel's name"); err != nil {
		return nil, err
	}
	file.Path = strings.ReplaceAll(file.Path, `\`, "/")
	load, dialect := tandem.OpenCL, clsource.OpenCL
	if language == "cuda" {
		load, dialect = tandem.CUDA, clsource.CUDA
	}
	if k = load(file); k.Err() != nil || l.sources != nil {
		return k, source.Wrap(k.Err())
	}
	return k, source.Wrap(l.app.addIncludes(dialect, file))
}

// onlyInC matches the values of macros that are plainly C's, and no expression of ours.
var onlyInC = regexp.MustCompile(`^(-?[\d.]+([eE][-+]?\d+)?[fFuUlL]+|(unsigned )?(half|float|double|u?char|u?short|u?int|u?long)\d*)$`)

func (l kernelLoader) defines(section *node) (map[string]string, error) {
	entries, err := section.Mapping("{RADIUS: 1}")
	if err != nil || entries == nil {
		return nil, err
	}
	defines := map[string]string{}
	for _, e := range entries {
		name, err := nameOf(e.Key)
		if err != nil {
			return nil, err
		}
		if defines[name], err = l.macroText(e.Value); err != nil {
			return nil, err
		}
	}
	return defines, nil
}

func (l kernelLoader) macroText(n *node) (string, error) {
	if n.Empty() {
		return "1", nil
	}
	number, err := compileNumber(l.app.scope, n)
	switch {
	case err != nil && onlyInC.MatchString(n.Text):
		return n.Text, nil
	case err == nil:
		err = number.beforeRun()
	}
	if err != nil {
		return "", err
	}
	v, err := number.value(new(expr.Env))
	text := strings.NewReplacer("+Inf", "INFINITY", "Inf", "INFINITY", "NaN", "NAN").Replace(v.String())
	if v.IsFloat() && !strings.ContainsAny(text, ".eN") {
		text += ".0"
	}
	return text, err
}

// numberArg gives a number one of the types that a foreign kernel converts as it needs.
func numberArg(v expr.Value) tandem.Arg {
	if n, err := expr.As[int](v); err == nil && (n != 0 || !math.Signbit(v.Float64())) {
		return tandem.ScalarArg(n)
	}
	if n, err := expr.As[uint64](v); err == nil && !v.IsFloat() {
		return tandem.ScalarArg(n)
	}
	return tandem.ScalarArg(v.Float64())
}

// compileForeign leaves it to the kernel to say if an argument does not suit it.
func (c *call) compileForeign(scope *expr.Scope, k kernel, args []*expr.Syntax) error {
	// Each takes its operands from the front.
	var makers []func(rest *[]operand) (tandem.Arg, error)
	take := func(rest *[]operand) (o operand) {
		o, *rest = (*rest)[0], (*rest)[1:]
		return o
	}
	params := k.Params()
	for i, arg := range args {
		var err error
		switch name, numbers := arg.Call(); {
		case name == "local" && len(numbers) != 1:
			return c.Errorf("%s: local takes one number, the bytes for each work-group", arg)
		case name == "local":
			err = c.addNumber(scope, numbers[0])
			makers = append(makers, func(rest *[]operand) (tandem.Arg, error) {
				bytes, err := expr.As[int](take(rest).value)
				return tandem.LocalArg(bytes), err
			})
		case name == "struct":
			for j := 0; j < len(numbers) && err == nil; j++ {
				err = c.addNumber(scope, numbers[j])
			}
			makers = append(makers, func(rest *[]operand) (tandem.Arg, error) {
				fields := make([]tandem.Arg, len(numbers))
				for j := range fields {
					fields[j] = numberArg(take(rest).value)
				}
				return tandem.StructArg(fields...), nil
			})
		case isArray(scope, arg, params[i]):
			_, err = c.addView(scope, arg)
			makers = append(makers, func(rest *[]operand) (tandem.Arg, error) { return tandem.ArrayArg(take(rest).buffer.array()), nil })
		default:
			err = c.addNumber(scope, arg)
			makers = append(makers, func(rest *[]operand) (tandem.Arg, error) { return numberArg(take(rest).value), nil })
		}
		if err != nil {
			return err
		}
	}
	c.invoke = func(operands []operand) (_ tandem.Step, err error) {
		args := make([]tandem.Arg, len(makers))
		for i, next := range makers {
			if args[i], err = next(&operands); err != nil {
				return tandem.Seq(), err
			}
		}
		return k.Call(args...), nil
	}
	return nil
}

// isArray consults the parameter only where an argument could be either, or is neither.
func isArray(scope *expr.Scope, arg *expr.Syntax, p tandem.Param) bool {
	_, noView := scope.View(arg)
	if _, noNumber := scope.Number(arg); (noView == nil) != (noNumber == nil) {
		return noView == nil
	}
	return p.Rank > 0
}
