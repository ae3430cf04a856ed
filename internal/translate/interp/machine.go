package interp

import (
	"math"
	"unsafe"
)

// opcode is an operation on registers, which hold values as ir.Const does.
type opcode uint8

const (
	opCopy opcode = iota
	opAdd
	opSub
	opMul
	opAnd
	opOr
	opXor
	opMulAdd     // a + b*c
	opSignExtend // from all but the b high bits
	opEqual
	opLess
	opLessEqual
	opAdd32
	opSub32
	opMul32
	opDiv32
	opAdd64
	opSub64
	opMul64
	opDiv64
	opApply // the instruction's function, of a and b
	// These touch the byte a + b*c of the instruction's memory. A store takes its value from dst.
	opLoad8
	opLoad16
	opLoad32
	opLoad64
	opStore8
	opStore16
	opStore32
	opStore64
	opJump
	opJumpUnless // a is 0
	opJumpIfLess // a < b, signed
	opJumpUnlessBelow
	opReturn
)

type instruction struct {
	op           opcode
	target       *int
	dst, a, b, c *uint64
	memory       *[]byte
	apply        func(a, b uint64) uint64
}

func f32(bits uint64) float32 { return math.Float32frombits(uint32(bits)) }
func f64(bits uint64) float64 { return math.Float64frombits(bits) }
func of32(x float32) uint64   { return uint64(math.Float32bits(x)) }
func of64(x float64) uint64   { return math.Float64bits(x) }

func ofBool(truth bool) uint64 {
	if truth {
		return 1
	}
	return 0
}

func place[T any](in *instruction) *T {
	return (*T)(unsafe.Pointer(&(*in.memory)[*in.a+*in.b**in.c]))
}

// execute runs the code of one work-item.
func execute(code []instruction) {
	for pc := 0; ; {
		in := &code[pc]
		pc++
		switch in.op {
		case opCopy:
			*in.dst = *in.a
		case opAdd:
			*in.dst = *in.a + *in.b
		case opSub:
			*in.dst = *in.a - *in.b
		case opMul:
			*in.dst = *in.a * *in.b
		case opAnd:
			*in.dst = *in.a & *in.b
		case opOr:
			*in.dst = *in.a | *in.b
		case opXor:
			*in.dst = *in.a ^ *in.b
		case opMulAdd:
			*in.dst = *in.a + *in.b**in.c
		case opSignExtend:
			*in.dst = uint64(int64(*in.a<<(*in.b&63)) >> (*in.b & 63))
		case opEqual:
			*in.dst = ofBool(*in.a == *in.b)
		case opLess:
			*in.dst = ofBool(int64(*in.a) < int64(*in.b))
		case opLessEqual:
			*in.dst = ofBool(int64(*in.a) <= int64(*in.b))
		case opAdd32:
			*in.dst = of32(f32(*in.a) + f32(*in.b))
		case opSub32:
			*in.dst = of32(f32(*in.a) - f32(*in.b))
		case opMul32:
			*in.dst = of32(f32(*in.a) * f32(*in.b))
		case opDiv32:
			*in.dst = of32(f32(*in.a) / f32(*in.b))
		case opAdd64:
			*in.dst = of64(f64(*in.a) + f64(*in.b))
		case opSub64:
			*in.dst = of64(f64(*in.a) - f64(*in.b))
		case opMul64:
			*in.dst = of64(f64(*in.a) * f64(*in.b))
		case opDiv64:
			*in.dst = of64(f64(*in.a) / f64(*in.b))
		case opApply:
			*in.dst = in.apply(*in.a, *in.b)
		case opLoad8:
			*in.dst = uint64(*place[uint8](in))
		case opLoad16:
			*in.dst = uint64(*place[uint16](in))
		case opLoad32:
			*in.dst = uint64(*place[uint32](in))
		case opLoad64:
			*in.dst = *place[uint64](in)
		case opStore8:
			*place[uint8](in) = uint8(*in.dst)
		case opStore16:
			*place[uint16](in) = uint16(*in.dst)
		case opStore32:
			*place[uint32](in) = uint32(*in.dst)
		case opStore64:
			*place[uint64](in) = *in.dst
		case opJump:
			pc = *in.target
		case opJumpUnless:
			if *in.a == 0 {
				pc = *in.target
			}
		case opJumpIfLess:
			if int64(*in.a) < int64(*in.b) {
				pc = *in.target
			}
		case opJumpUnlessBelow:
			if *in.a >= *in.b {
				pc = *in.target
			}
		case opReturn:
			return
		}
	}
}
