package clsource

import (
	"maps"
	"slices"
)

// maxRegisterBytes is the size of the largest vector. A compiler keeps such a variable in registers.
const maxRegisterBytes = 128

// privateBytes returns what the arrays and large structs of one work-item take. PoCL reports a
// constant for that. It also inlines every call, so a function counts once for each.
func (u *unit) privateBytes() int {
	functions, known := map[string][]tokens{}, map[string]int{}
	for _, it := range u.items {
		if it.body >= 0 {
			functions[it.function()] = append(functions[it.function()], it.tokens[it.body:])
		}
	}
	var bytesOf func(function string) int
	bytesOf = func(function string) int {
		total, seen := known[function]
		if seen || functions[function] == nil {
			return total
		}
		known[function] = 0 // in case it is recursive
		code := slices.Concat(functions[function]...)
		total = u.scope.declaredBytes(code)
		for i, t := range code {
			if code.is(i+1, "(") {
				total = min(total+bytesOf(t.text), 1<<50)
			}
		}
		known[function] = total
		return total
	}
	return bytesOf(u.entry.function())
}

// declaredBytes adds up the private variables of a function's body that are too large for registers.
func (s *scope) declaredBytes(code tokens) (total int) {
	inner := &scope{maps.Clone(s.types), maps.Clone(s.constants), s.language}
	for i := 1; i < len(code); i++ {
		if !code.is(i-1, "{", "}", ";") {
			continue
		}
		if base, _ := inner.specifiers(code[i:]); base.Size == 0 {
			continue
		}
		start := i
		for i < len(code) && !code.is(i, ";") {
			i = code.next(i)
		}
		statement := code[start:i]
		inner.declare(statement)
		for _, d := range inner.declarations(statement) {
			if d.name >= 0 && d.space == Private && d.pointers == 0 && d.Size > maxRegisterBytes && !statement.has("typedef") {
				total += d.Size
			}
		}
	}
	return total
}
