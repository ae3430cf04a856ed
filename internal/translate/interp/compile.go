package interp

import (
	"encoding/binary"
	"go/token"
	"math/bits"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/translate/ir"
)

// machine is a kernel's instructions, with the registers that they point to. It is for one goroutine.
type machine struct {
	ir.Names
	kernel   *ir.Kernel
	call     Call
	rounding *Rounding
	code     []instruction

	item      [3]uint64
	variables map[*ir.Var]*uint64
	arrays    map[*ir.Param]*array
	noise     noise
	reorders  bool
	fault     error

	// These serve while it is compiled.
	labels   map[ir.Label]*int
	failures []func()               // each writes the code of a failed check
	loaded   map[*ir.Var]ir.Element // from where each variable was last loaded
	inLoop   bool
	// inOperator is set within the code of a user's reduction.
	inOperator bool
}

// array holds an array's memory, and in bytes where its elements are.
type array struct {
	memory         []byte
	start          uint64
	length, stride [3]uint64
	// sums holds the float sums of a reduction during a launch, by where in memory they belong.
	sums []*sumPage
}

func compile(k *ir.Kernel, call Call, rounding *Rounding) *machine {
	m := &machine{
		Names: k.Names, kernel: k, call: call, rounding: rounding, noise: noise{seed: rounding.Seed},
		variables: map[*ir.Var]*uint64{}, arrays: map[*ir.Param]*array{}, labels: map[ir.Label]*int{}, loaded: map[*ir.Var]ir.Element{},
	}
	for d, index := range k.Indices {
		m.variables[index] = &m.item[d]
	}
	m.list(k.Source)
	m.emit(instruction{op: opReturn})
	for _, failure := range m.failures {
		failure()
	}
	return m
}

func (m *machine) variable(v *ir.Var) *uint64 {
	if m.variables[v] == nil {
		m.variables[v] = new(uint64)
	}
	return m.variables[v]
}

func (m *machine) array(p *ir.Param) *array {
	if m.arrays[p] == nil {
		a := &array{memory: make([]byte, 0, p.Len*p.Elem.Size+8), stride: [3]uint64{uint64(p.Elem.Size)}}
		for _, c := range p.Table { // hosts are little-endian
			a.memory = binary.LittleEndian.AppendUint64(a.memory, c.Bits)[:len(a.memory)+p.Elem.Size]
		}
		a.memory, m.arrays[p] = a.memory[:p.Len*p.Elem.Size], a
	}
	return m.arrays[p]
}

func constant(n int) *uint64 { return new(uint64(n)) }

// emit returns the register of the instruction's result.
func (m *machine) emit(in instruction) *uint64 {
	if in.dst == nil {
		in.dst = new(uint64)
	}
	m.code = append(m.code, in)
	return in.dst
}

func (m *machine) do(action func()) {
	m.apply(nil, constant(0), nil, func(_, _ uint64) uint64 { action(); return 0 })
}

// jump returns a function that makes the next instruction the target.
func (m *machine) jump(op opcode, a, b *uint64) (land func()) {
	target := new(int)
	m.emit(instruction{op: op, target: target, a: a, b: b})
	return func() { *target = len(m.code) }
}

func (m *machine) list(list []ir.Stmt) {
	for _, s := range list {
		inLoop := m.inLoop
		m.inLoop = inLoop || ir.IsLoop(s) && !ir.IsItems(s)
		m.stmt(s)
		m.inLoop = inLoop
	}
}

func (m *machine) stmt(s ir.Stmt) {
	switch s := s.(type) {
	case *ir.Assign:
		m.into(m.variable(s.Var), s.Value, s.Var)
	case *ir.Load:
		m.loaded[s.Var] = s.Element
		if dst := m.access(opLoad8, m.variable(s.Var), s.Element); s.Var.T.IsSigned() {
			m.wrap(dst, s.Var.T)
		}
	case *ir.Store:
		var running *ir.Var
		for _, v := range ir.Read([]ir.Stmt{s}).Sorted() {
			if m.loaded[v].Array != nil && m.loaded[v].Same(s.Element) {
				running = v
			}
		}
		m.access(opStore8, m.into(nil, s.Value, running), s.Element)
	case *ir.Update:
		m.update(s)
	case *ir.Check:
		m.check(s)
	case *ir.If:
		otherwise := m.jump(opJumpUnless, m.value(s.Cond), nil)
		if m.list(s.Then); len(s.Else) > 0 {
			end := m.jump(opJump, nil, nil)
			otherwise()
			m.list(s.Else)
			otherwise = end
		}
		otherwise()
	case *ir.Count:
		m.count(s)
	case *ir.Loop:
		start := len(m.code)
		m.list(s.Body)
		m.emit(instruction{op: opJump, target: &start})
	case *ir.Block:
		m.labels[s.Label] = new(int)
		m.list(s.Body)
		*m.labels[s.Label] = len(m.code)
	case *ir.Exit:
		m.emit(instruction{op: opJump, target: m.labels[s.Label]})
	}
}

func (m *machine) count(s *ir.Count) {
	if s.Role == ir.Clearing && len(s.Body) > 0 {
		a := m.array(ir.Locals(s.Body)[0])
		m.do(func() { clear(a.memory) })
		return
	}
	counter := m.into(m.variable(s.Var), s.From, nil)
	test := m.jump(opJump, nil, nil)
	start := len(m.code)
	m.list(s.Body)
	m.into(counter, s.Next(), nil)
	if test(); s.Op == token.LSS && s.Var.T.IsSigned() {
		m.emit(instruction{op: opJumpIfLess, target: &start, a: counter, b: m.value(s.Limit)})
	} else {
		m.emit(instruction{op: opJumpUnless, target: &start, a: m.value(ir.Not(s.Test()))})
	}
}

func (m *machine) check(c *ir.Check) {
	var fail func()
	if c.Want == ir.InRange {
		fail = m.jump(opJumpUnlessBelow, m.value(c.Value), m.value(c.Limit))
	} else {
		fail = m.jump(opJumpUnless, m.value(ir.Not(c.Fails())), nil)
	}
	m.failures = append(m.failures, func() {
		fail()
		var words [devices.FaultWords]*uint64
		for i, word := range c.Fault().Record {
			words[i] = m.value(word)
		}
		m.do(func() {
			m.fault = devices.FaultIn([...]int64{int64(*words[0]), int64(*words[1]), int64(*words[2]), int64(*words[3])})
		})
		m.emit(instruction{op: opReturn})
	})
}

// address returns registers such that a number is at the byte a + b*c of its array's memory.
func (m *machine) address(e ir.Element) (a, b, c *uint64) {
	array := m.array(e.Array)
	a, b, c = &array.start, m.value(e.Index[0]), &array.stride[0]
	advance := func(count, bytes *uint64) {
		a, b, c = m.emit(instruction{op: opMulAdd, a: a, b: b, c: c}), count, bytes
	}
	for d := 1; d < len(e.Index); d++ {
		advance(m.value(e.Index[d]), &array.stride[d])
	}
	layout := e.Array.Elem
	for _, step := range e.Path {
		if layout.T == ir.Fixed {
			advance(m.value(step), constant(layout.Elem.Size))
		} else {
			advance(constant(layout.Fields[step.(*ir.Const).Bits].Offset), constant(1))
		}
		layout = layout.Part(step)
	}
	return a, b, c
}

// access loads or stores a register. The operation is that for 8 bits.
func (m *machine) access(op opcode, register *uint64, e ir.Element) *uint64 {
	a, b, c := m.address(e)
	op += opcode(bits.TrailingZeros(uint(e.Layout().Size)))
	return m.emit(instruction{op: op, dst: register, a: a, b: b, c: c, memory: &m.array(e.Array).memory})
}

func (m *machine) update(u *ir.Update) {
	reduced := !u.Array.Local() && u.Array.Reduction != nil && !m.call.Aliased[u.Array.Position]
	if t := u.Layout().T; reduced && u.Op == ir.Add && t.IsFloat() {
		m.rounding.Matters.Store(true)
		a, b, c := m.address(u.Element)
		array, toFloat := m.array(u.Array), floatOf(t)
		m.apply(nil, m.emit(instruction{op: opMulAdd, a: a, b: b, c: c}), m.value(u.Values[0]), func(at, term uint64) uint64 {
			array.sumAt(at, t).add(toFloat(term))
			return 0
		})
		return
	}
	// What an atomic operation returns, or leaves in a float, depends on the order of the work-items.
	if !reduced && m.call.Unordered && (!u.Array.Local() || u.Array.Shared) {
		m.rounding.Matters.Store(true)
		m.reorders = m.noise.seed != 0
	}
	m.inOperator = u.Op == ir.Own
	m.list(m.Expand(u))
	m.inOperator = false
}
