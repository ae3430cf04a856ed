package clsource

import (
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
)

var (
	ptxHeader   = regexp.MustCompile(`(?m)^\s*\.version\s+\d`)
	ptxComment  = regexp.MustCompile(`(?s)"[^"\n]*"|//[^\n]*|/\*.*?\*/`)
	ptxFunction = regexp.MustCompile(`\.(entry|func)\b\s*([\w$%]*)\s*(?:\(([^)]*)\))?([^{;]*)\{`)
	ptxParam    = regexp.MustCompile(`^\s*\.param\s.*?\.([bsuf])(8|16|32|64)\b.*?([\w$%]+)\s*(\[\d*\])?\s*$`)
	ptxGroup    = regexp.MustCompile(`\.reqntid\s+(\d+)(?:\s*,\s*(\d+))?(?:\s*,\s*(\d+))?`)
	ptxShared   = regexp.MustCompile(`\.extern\s+\.shared\s[^;\[]*?([\w$%]+)\s*\[`)
	ptxVariable = regexp.MustCompile(`(?m)^\s*(?:\.\w+\s+)?\.(?:global|const)\s[^;=]*?([\w$%]+)\s*(?:\[\d*\])?\s*;`)
	mangled     = regexp.MustCompile(`^_Z(\d+)`)

	gridRegister = regexp.MustCompile(`%n?(?:ctaid|clusterid)\b`)
	// gridMove is the one use of those registers that is rewritten.
	gridMove = regexp.MustCompile(`((?:mov\.[bsu]32|cvt\.[su]64\.u32)\s+[^,;]+,\s*)%(n?ctaid)\.([xyz])\b`)
)

// ptxBody is a function of a module, by its offsets in the text.
type ptxBody struct {
	name               string
	nameEnd, paramsAt  int
	params, directives string
	open, end          int
}

func ptxBodies(text string) (kernels, helpers []ptxBody) {
	for _, m := range ptxFunction.FindAllStringSubmatchIndex(text, -1) {
		b := ptxBody{name: text[m[4]:m[5]], nameEnd: m[5], paramsAt: m[6], directives: text[m[8]:m[9]], open: m[1], end: m[1]}
		if b.paramsAt >= 0 {
			b.params = text[m[6]:m[7]]
		}
		for depth := 1; depth > 0 && b.end < len(text); b.end++ {
			depth += int(truth(text[b.end] == '{') - truth(text[b.end] == '}'))
		}
		if text[m[2]:m[3]] == "entry" {
			kernels = append(kernels, b)
		} else {
			helpers = append(helpers, b)
		}
	}
	return kernels, helpers
}

// plainName undoes C++'s mangling of a function outside namespaces.
func plainName(symbol string) string {
	if m := mangled.FindStringSubmatch(symbol); m != nil {
		if n, err := strconv.Atoi(m[1]); err == nil && n <= len(symbol)-len(m[0]) {
			return symbol[len(m[0]):][:n]
		}
	}
	return symbol
}

func (s *Source) loadPTX() (*Kernel, error) {
	if s.Language = PTX; len(s.Defines)+len(s.Include)+len(s.Options) > 0 {
		return nil, fmt.Errorf("%s is PTX, which is already compiled, so defines, include and options do not apply to it", s.Path)
	}
	text := ptxComment.ReplaceAllStringFunc(strings.TrimRight(s.Text, "\x00"), func(comment string) string {
		if comment[0] == '"' {
			return comment
		}
		return " " + strings.Repeat("\n", strings.Count(comment, "\n"))
	})
	kernels, helpers := ptxBodies(text)
	names := make([]string, len(kernels))
	for i, b := range kernels {
		if names[i] = plainName(b.name); b.name == s.Entry {
			names[i] = b.name
		}
	}
	i, err := s.pick(s.Entry, names)
	if err != nil {
		return nil, err
	}
	entry := kernels[i]
	body, called := text[entry.open:entry.end], ""
	if strings.Contains(body, "call") {
		for _, b := range helpers {
			called += text[b.open:b.end]
		}
	}
	code := body + called
	k := &Kernel{
		Language: PTX, Name: names[i], Entry: entry.name, SeesGroups: true, OpenEnded: loopsBack(code), Size: strings.Count(code, ";"),
		Atomic: strings.Contains(code, "atom.") || regexp.MustCompile(`\sred\.`).MatchString(code),
		Align:  8 << truth(strings.Contains(code, ".v4.") || strings.Contains(code, ".v2.")),
	}
	if k.Params, err = ptxParams(entry, body); err != nil {
		return nil, fmt.Errorf("%s: %w", s.Path, err)
	}
	for _, m := range ptxVariable.FindAllStringSubmatch(text, -1) {
		if strings.Contains(code, m[1]) {
			return nil, fmt.Errorf("%s: %s uses the variable %s, which lives outside it on one device: make it a parameter", s.Path, k.Name, m[1])
		}
	}
	if m := ptxShared.FindStringSubmatch(text); m != nil && strings.Contains(code, m[1]) {
		k.Params = append(k.Params, Param{Name: m[1], Space: Local})
	}
	if m := ptxGroup.FindStringSubmatch(entry.directives); m != nil {
		for d, side := range m[1:] {
			n, _ := strconv.Atoi(side) // 0 if it is left out
			k.Group[d] = max(1, n)
		}
	}
	if body = gridMove.ReplaceAllString(body, "${1}%tandem_${2}_${3}"); gridRegister.MatchString(body + called) {
		k.Unsplittable = "it reads %ctaid or %nctaid in a function that it calls, or other than by a 32-bit mov"
	}
	rewritten := entry.rewrite(text, body)
	k.Text = func(Variant) (string, error) { return rewritten, nil }
	return k, nil
}

var ptxBranch = regexp.MustCompile(`bra(?:\.uni)?\s+([\w$%]+)`)

func loopsBack(code string) bool {
	for _, m := range ptxBranch.FindAllStringSubmatchIndex(code, -1) {
		if strings.Contains(code[:m[0]], code[m[2]:m[3]]+":") {
			return true
		}
	}
	return false
}

// ptxParams takes a 64-bit integer for a pointer if it is marked or used as one.
func ptxParams(entry ptxBody, body string) (params []Param, err error) {
	if strings.TrimSpace(entry.params) == "" {
		return nil, nil
	}
	for text := range strings.SplitSeq(entry.params, ",") {
		text = strings.Join(strings.Fields(text), " ")
		m := ptxParam.FindStringSubmatch(text)
		if m == nil || m[4] != "" || m[1] == "f" && m[2] == "16" {
			return nil, fmt.Errorf("the parameter %q of %s is neither a number nor a pointer, and PTX does not give the fields of a struct", text, entry.name)
		}
		kind := map[string]reflect.Kind{"8": reflect.Int8, "16": reflect.Int16, "32": reflect.Int32, "64": reflect.Int64}[m[2]]
		if m[1] == "f" {
			kind = map[string]reflect.Kind{"32": reflect.Float32, "64": reflect.Float64}[m[2]]
		}
		p := Param{Name: strings.TrimPrefix(m[3], entry.name+"_"), Type: numberType(kind)}
		p.Type.Name = "." + m[1] + m[2]
		load := regexp.MustCompile(`ld\.param\S*\s+([\w$%]+)\s*,\s*\[\s*` + regexp.QuoteMeta(m[3]) + `\s*\]`).FindStringSubmatch(body)
		if kind == reflect.Int64 && (strings.Contains(text, ".ptr") || load != nil && isAddress(load[1], body)) {
			p.Space, p.Type = Global, Type{Name: "void"}
		}
		params = append(params, p)
	}
	return params, nil
}

func isAddress(register, body string) bool {
	register = regexp.QuoteMeta(register)
	return regexp.MustCompile(`cvta\.to\.global\.u64\s+[^,;]+,\s*` + register + `\s*;|\[\s*` + register + `\s*[\]+]`).MatchString(body)
}

// rewrite gives the kernel its leading parameters, and a new body.
func (b ptxBody) rewrite(text, body string) string {
	var prologue strings.Builder
	for d, axis := range "xyz" {
		fmt.Fprintf(&prologue, " .reg .b32 %%tandem_ctaid_%[1]c; .reg .b32 %%tandem_nctaid_%[1]c; mov.u32 %%tandem_nctaid_%[1]c, %%ctaid.%[1]c;"+
			" ld.param.u32 %%tandem_ctaid_%[1]c, [tandem_first_group%[2]d]; add.u32 %%tandem_ctaid_%[1]c, %%tandem_ctaid_%[1]c, %%tandem_nctaid_%[1]c;"+
			" ld.param.u32 %%tandem_nctaid_%[1]c, [tandem_groups%[2]d];", axis, d)
	}
	params := words(".param .u32 ", "first_group", "groups")
	if strings.TrimSpace(b.params) != "" {
		params += "," + b.params
	}
	return text[:b.nameEnd] + "(" + params + ")" + b.directives + "{" + prologue.String() + body + text[b.end:]
}
