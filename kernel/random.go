package kernel

import "math"

// This file is also translated for devices, so it keeps to the language of kernels.

// Random is a stream of random numbers. The n-th is a function of the seed, the
// stream and n alone (Philox4x32-10), so it is the same on every device and
// under any split. It is not for cryptography.
type Random struct {
	seed, stream, drawn uint64
	spare               uint64 // the second half of the latest block
}

// NewRandom returns the start of a stream. Give each work-item its own.
func NewRandom(seed uint64, stream int) Random { return Random{seed: seed, stream: uint64(stream)} }

// Uint64 returns 64 random bits.
func (r *Random) Uint64() uint64 {
	bits := r.spare
	if r.drawn&1 == 0 {
		bits, r.spare = philox(r.seed, r.drawn>>1, r.stream)
	}
	r.drawn++
	return bits
}

// philox returns the block that a key gives to a counter of two halves.
func philox(key, low, high uint64) (uint64, uint64) {
	k0, k1 := uint32(key), uint32(key>>32)
	c0, c1, c2, c3 := uint32(low), uint32(low>>32), uint32(high), uint32(high>>32)
	for range 10 {
		p, q := uint64(c0)*0xD2511F53, uint64(c2)*0xCD9E8D57
		c0, c1, c2, c3 = uint32(q>>32)^c1^k0, uint32(q), uint32(p>>32)^c3^k1, uint32(p)
		k0, k1 = k0+0x9E3779B9, k1+0xBB67AE85
	}
	return uint64(c1)<<32 | uint64(c0), uint64(c3)<<32 | uint64(c2)
}

// Uint32 returns 32 random bits.
func (r *Random) Uint32() uint32 { return uint32(r.Uint64() >> 32) }

// IntN returns a number in [0, n), with a bias below n/2^63. n must be positive.
func (r *Random) IntN(n int) int { return int(r.Uint64()>>1) % n }

// Float32 returns a number in [0, 1).
func (r *Random) Float32() float32 { return unit32(r.Uint32()) }

// Float64 returns a number in [0, 1).
func (r *Random) Float64() float64 { return float64(int64(r.Uint64()>>11)) * 0x1p-53 }

func unit32(bits uint32) float32 { return float32(int32(bits>>8)) * 0x1p-24 }

// NormFloat32 returns a number from the standard normal distribution.
func (r *Random) NormFloat32() float32 {
	bits := r.Uint64()
	return normal(unit32(uint32(bits)), unit32(uint32(bits>>32)), 5)
}

// NormFloat64 returns a number from the standard normal distribution.
func (r *Random) NormFloat64() float64 { return normal(r.Float64(), r.Float64(), 10) }

// normal is the transform of Box and Muller. The sine is a series of so many terms,
// because each device's own would round in another way.
func normal[T float32 | float64](u, v T, terms int) T {
	angle, sine := (v-0.5)*math.Pi, T(1)
	for k := terms; k > 0; k-- {
		sine = 1 - T(sine*(angle*angle*(1/T(2*k*(2*k+1))))) // the conversion keeps Go from fusing
	}
	return T(math.Sqrt(float64(-2*T(math.Log(float64(1-u)))))) * (sine * angle)
}
