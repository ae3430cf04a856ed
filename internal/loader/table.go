package loader

import "fmt"

// Table declares the functions that a package calls in one library, so that they are
// bound together and tests can check them against the library's headers. Each takes
// integers and pointers, and returns a status of 32 bits, which is 0 for success.
type Table struct {
	Symbols []*Symbol
}

// Symbol is a function of a Table.
type Symbol struct {
	// Names holds its name in today's headers, then any that older libraries use.
	Names  []string
	Params int

	address Func
}

// Declare adds a function, which can be called once the table is bound.
func (t *Table) Declare(params int, names ...string) *Symbol {
	s := &Symbol{Names: names, Params: params}
	t.Symbols = append(t.Symbols, s)
	return s
}

// Bind finds the table's functions in a library.
func (t *Table) Bind(l *Library) (err error) {
	for _, s := range t.Symbols {
		for _, name := range s.Names {
			if s.address, err = l.Func(name); err == nil {
				break
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Call is Func.Call, and returns the status.
//
//go:uintptrescapes
func (s *Symbol) Call(args ...uintptr) int32 {
	if len(args) != s.Params {
		panic(fmt.Sprintf("%s was called with %d arguments", s.Names[0], len(args)))
	}
	return int32(s.address.Call(args...))
}

// GoString copies the text, ended by a zero, at an address in memory that C owns.
func GoString(address uintptr) string {
	n := 0
	for address != 0 && Slice[byte](address, n+1)[n] != 0 {
		n++
	}
	return string(Slice[byte](address, n))
}
