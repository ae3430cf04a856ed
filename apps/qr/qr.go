// Package qr is the bundled app that factors a matrix by tiles, with Householder reflections.
package qr

import "github.com/tandemrt/tandem/apps/internal/bundle"

func init() {
	bundle.All["qr"] = bundle.App{Check: check}
}
