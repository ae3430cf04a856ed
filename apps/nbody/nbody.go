// Package nbody is the bundled app that moves bodies under their mutual gravity.
package nbody

import "github.com/tandemrt/tandem/apps/internal/bundle"

//go:generate go tool tandem gen

func init() {
	bundle.All["nbody"] = bundle.App{Kernels: tandemKernels, Check: check}
}
