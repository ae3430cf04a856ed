package clsource

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/suggest"
)

// unit is a preprocessed source, with one of its kernels picked out.
type unit struct {
	items []item
	entry item
	scope *scope
	// code is the bodies of the kernel and of all that it may call.
	code    tokens
	reached map[string]bool
}

// pick returns the index of the kernel that a source's entry names.
func (s *Source) pick(entry string, kernels []string) (int, error) {
	switch i := slices.Index(kernels, entry); {
	case i >= 0 && slices.Contains(kernels[i+1:], entry):
		return 0, fmt.Errorf("%s has two kernels called %s", s.Path, entry)
	case i >= 0:
		return i, nil
	case len(kernels) == 0:
		return 0, fmt.Errorf("%s has no kernel in %v", s.Path, s.Language)
	case entry == "" && len(kernels) == 1:
		return 0, nil
	case entry == "":
		return 0, fmt.Errorf("%s has the kernels %s: name one as the entry", s.Path, strings.Join(kernels, ", "))
	}
	return 0, fmt.Errorf("%s: %w", s.Path, suggest.Unknown("kernel", entry, kernels))
}

// parse finds the entry among the functions that have one of the markers.
func (s *Source) parse(ts tokens, entry string, markers ...string) (*unit, error) {
	u := &unit{items: items(ts), scope: newScope(s.Language)}
	var kernels []item
	var names []string
	for _, it := range u.items {
		if it.body >= 0 && it.head().has(markers...) {
			kernels, names = append(kernels, it), append(names, it.namespace+it.function())
		} else if !it.isFunction() && it.is(len(it.tokens)-1, ";") && !it.is(0, "template") {
			u.scope.declare(it.tokens[:len(it.tokens)-1])
		}
	}
	i, err := s.pick(entry, names)
	if err != nil {
		return nil, err
	}
	if u.entry = kernels[i]; u.entry.closing(u.entry.body) == len(u.entry.tokens) {
		return nil, u.entry.tokens[u.entry.body].at.errorf("the brackets in %s do not match", names[i])
	}
	u.reached = reachable(u.items, u.entry.tokens[u.entry.name:])
	for _, it := range u.items {
		if it.body >= 0 && u.reached[it.function()] {
			u.code = append(u.code, it.tokens[it.params:]...)
		}
	}
	return u, nil
}

func (u *unit) isEntry(it item) bool { return &it.tokens[0] == &u.entry.tokens[0] }

// parameter is a Param as it was written.
type parameter struct {
	Param
	tokens tokens
	name   int // its index among them, or -1
}

func (u *unit) parameters() (list []parameter, err error) {
	all := u.entry.inside(u.entry.params)
	if len(all) == 0 || len(all) == 1 && all.is(0, "void") {
		return nil, nil
	}
	for i, ts := range all.split(",") {
		if len(ts) == 0 {
			return nil, all[0].at.errorf("parameter %d of %s is empty", i+1, u.entry.function())
		}
		d := u.scope.declarations(ts)[0]
		if d.name >= 0 && ts.is(d.name+1, "[") { // x[] is (*x)
			at := ts[d.name].at
			ts = slices.Concat(ts[:d.name], tokens{{text: "(", at: at}, {text: "*", at: at}, ts[d.name], {text: ")", at: at}}, ts[ts.next(d.name+1):])
			d = u.scope.declarations(ts)[0]
		}
		p := parameter{Param{fmt.Sprintf("param_%d", i), d.space, d.Type, d.readOnly || d.space == Constant}, ts, d.name}
		if d.name >= 0 {
			p.Name = ts[d.name].text
		}
		if d.pointers == 1 && u.scope.language == CUDA {
			p.Space = Global
		}
		problem := ""
		switch {
		case isOpaque(d.Type):
			problem = "is of type " + d.Name + ", and images, samplers and pipes are not supported: pass an array"
		case d.pointers > 1:
			problem = "is a pointer to pointers, which cannot move between memories"
		case d.pointers == 1 && p.Space == Private:
			problem = "is a pointer, so it must be __global, __constant or __local"
		case d.pointers == 0 && (d.Size == 0 || p.Space != Private):
			problem = "is declared as " + ts.String() + ", which is not a type whose layout is known: is a define or an include missing?"
		default:
			list = append(list, p)
			continue
		}
		return nil, ts[0].at.errorf("parameter %s of %s %s", p.Name, u.entry.function(), problem)
	}
	return list, nil
}

// kernel returns a Kernel with the fields that OpenCL C and CUDA C set alike.
func (u *unit) kernel(params []parameter, options []string) (*Kernel, error) {
	k := &Kernel{
		Language: u.scope.language, Name: u.entry.function(), Entry: u.entry.function(), Options: options,
		Align: u.scope.castAlignment(u.code), Size: len(u.code) / 4,
		Atomic: u.code.mentions("atomic", "atom_"), OpenEnded: isOpenEnded(u.code),
	}
	for _, p := range params {
		k.Params = append(k.Params, p.Param)
	}
	if u.code.mentions("asm", "__asm") && slices.ContainsFunc(u.code, func(t token) bool { return t.kind == quoted && gridRegister.MatchString(t.text) }) {
		k.Unsplittable = "its inline assembly reads the position in the grid"
	}
	return k, u.checkVariables()
}

// checkVariables refuses state outside the arguments, which no device would share
// with another, and which nothing could set.
func (u *unit) checkVariables() error {
	for _, it := range u.items {
		if it.isFunction() || it.is(0, "template") || it.has("typedef", "__shared__") {
			continue
		}
		for _, d := range u.scope.declarations(it.tokens[:len(it.tokens)-1]) {
			if d.name < 0 {
				continue
			}
			t, before := it.tokens[d.name], it.tokens[:d.name].afterBraces()
			table := it.has("=") && (before.has("const", "constexpr", "__constant__") || it.is(d.name+1, "["))
			if (d.space == Global || before.has("__device__", "__constant__", "__managed__")) && !table && u.code.has(t.text) {
				return t.at.errorf("%s uses the variable %s, which lives outside it on one device: make it a parameter", u.entry.function(), t.text)
			}
		}
	}
	return nil
}

// layoutChecks returns declarations that fail to compile if the device lays out a
// parameter otherwise than Tandem does.
func layoutChecks(params []parameter) string {
	var text strings.Builder
	for _, p := range params {
		if operand := p.Name; p.Type.Size > 0 && p.name >= 0 {
			if p.Space != Private {
				operand = "*" + operand
			}
			fmt.Fprintf(&text, "typedef char tandem_expects_%[1]d_bytes_for_%[2]s[sizeof(%[3]s) == %[1]d ? 1 : -1]; ", p.Type.Size, p.Name, operand)
		}
	}
	return text.String()
}
