package program

import "github.com/tandemrt/tandem/internal/translate"

// Unwrap returns the inside of a tandem.Step, for the command. Package tandem sets it.
var Unwrap func(step any) Step

// InGo returns the analysis of the call's implementation in Go, or nil if it has none, and what
// the call adds to that.
func (c *Call) InGo() (*translate.Call, translate.Context) {
	b := c.Bind(false)
	context := translate.Context{Unsplittable: b.Unsplittable, Splits: b.Splittable(), Narrowed: make([]string, len(c.Args))}
	for parts := b.Parts; ; {
		switch p := parts.(type) {
		case goParts:
			return p.code, context
		case rowParts:
			for i, own := range p.own {
				if own {
					context.Narrowed[i] = "the entries of its row"
				}
			}
			parts = p.Parts
		default:
			for _, other := range c.others {
				if code, inner := other.InGo(); code != nil {
					inner.Unsplittable, inner.Splits = context.Unsplittable, context.Splits
					return code, inner
				}
			}
			return nil, translate.Context{}
		}
	}
}
