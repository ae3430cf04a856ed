// Package mandelbrot is the bundled app that draws a part of the Mandelbrot set.
package mandelbrot

import "github.com/tandemrt/tandem/apps/internal/bundle"

//go:generate go tool tandem gen

func init() {
	bundle.All["mandelbrot"] = bundle.App{Kernels: tandemKernels, Check: check}
}
