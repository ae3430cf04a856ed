// Package heat is the bundled app that diffuses heat over a square plate.
package heat

import "github.com/tandemrt/tandem/apps/internal/bundle"

//go:generate go tool tandem gen

func init() {
	bundle.All["heat"] = bundle.App{Kernels: tandemKernels, Check: check}
}
