package host

import "golang.org/x/sys/cpu"

// Vectors describes the processor's vector registers.
type Vectors struct{ Bytes, Registers int }

// NativeVectors returns the widest vectors that compiled kernels use on this machine.
func NativeVectors() Vectors {
	switch {
	case cpu.X86.HasAVX512F:
		return Vectors{64, 32}
	case cpu.X86.HasAVX2:
		return Vectors{32, 16}
	case cpu.ARM64.HasASIMD:
		return Vectors{16, 32}
	}
	return Vectors{16, 16}
}
