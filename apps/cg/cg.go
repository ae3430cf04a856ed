// Package cg is the bundled app that solves a linear system by conjugate gradients.
package cg

import "github.com/tandemrt/tandem/apps/internal/bundle"

//go:generate go tool tandem gen

func init() {
	bundle.All["cg"] = bundle.App{Kernels: tandemKernels, Check: check}
}
