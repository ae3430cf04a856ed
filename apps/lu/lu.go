// Package lu is the bundled app that factors a matrix by tiles, without pivoting.
package lu

import "github.com/tandemrt/tandem/apps/internal/bundle"

func init() {
	bundle.All["lu"] = bundle.App{Check: check}
}
