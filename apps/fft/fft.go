// Package fft is the bundled app that takes the Fourier transforms of many signals.
package fft

import "github.com/tandemrt/tandem/apps/internal/bundle"

//go:generate go tool tandem gen

func init() {
	bundle.All["fft"] = bundle.App{Kernels: tandemKernels, Check: check}
}
