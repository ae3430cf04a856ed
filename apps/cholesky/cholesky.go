// Package cholesky is the bundled app that factors a positive definite matrix by tiles.
package cholesky

import "github.com/tandemrt/tandem/apps/internal/bundle"

func init() {
	bundle.All["cholesky"] = bundle.App{Check: check}
}
