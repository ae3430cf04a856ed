// Package softmax is the bundled app that turns each row of a matrix into probabilities.
package softmax

import "github.com/tandemrt/tandem/apps/internal/bundle"

//go:generate go tool tandem gen

func init() {
	bundle.All["softmax"] = bundle.App{Kernels: tandemKernels, Check: check}
}
