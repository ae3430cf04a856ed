package report

import (
	"slices"
	"strings"

	"github.com/tandemrt/tandem/internal/translate"
	"github.com/tandemrt/tandem/internal/units"
)

// Explained is the report of tandem gen --explain and --dump.
type Explained struct {
	Kernels []ExplainedKernel `json:"kernels"`
	// Others names what an app calls that is no kernel in Go.
	Others []string `json:"others,omitempty"`
}

// ExplainedKernel has the explanation of a call, or its source, or both.
type ExplainedKernel struct {
	Name    string `json:"name"`
	Example string `json:"example"`
	// Real is set if an app makes the call, and Varying names what differs in its other calls of the same program.
	Real    bool     `json:"real"`
	Varying []string `json:"varying,omitempty"`
	*translate.Explanation
	// Limits holds the local memory of the devices at hand, or what any device has.
	Limits []LocalLimit `json:"limits,omitempty"`
	Source string       `json:"source,omitempty"`
}

// LocalLimit is the local memory that a work-group may have on a device.
type LocalLimit struct {
	Device string `json:"device"`
	Bytes  int    `json:"bytes"`
}

func (r Explained) print(p *page) {
	for i, k := range r.Kernels {
		if i > 0 {
			p.line("")
		}
		if k.Explanation != nil {
			k.print(p)
		}
		p.WriteString(k.Source)
	}
	if len(r.Others) > 0 && r.Kernels[0].Explanation != nil {
		p.line("")
		p.field("others", "%s: only kernels in Go are explained", strings.Join(r.Others, ", "))
	}
}

func (k ExplainedKernel) print(p *page) {
	if k.Real {
		p.field("kernel", "%s, called with %s", k.Name, k.Example)
	} else {
		p.field("kernel", "%s, for example with %s", k.Name, k.Example)
	}
	if len(k.Varying) > 0 {
		p.field("", "calls that differ in %s run the same code", translate.Briefly(k.Varying))
	}
	label := "regions"
	for _, a := range k.Arrays {
		text := strings.TrimSpace(a.Mode + " " + strings.Join(a.Regions, " and "))
		if slices.Equal(a.Reads, a.Regions) && len(a.Reads) > 0 {
			text = "read and " + text
		} else if len(a.Reads) > 0 {
			text += "; read " + strings.Join(a.Reads, " and ")
		}
		if a.Constant {
			text += ", which OpenCL keeps in constant memory"
		}
		p.field(label, "%s: %s", a.Name, text)
		label = ""
	}
	if k.Unsplittable == "" {
		p.field("split", "yes")
	} else {
		p.field("split", "no: %s", k.Unsplittable)
	}
	p.field("vectors", "%s", k.vectors())
	if k.Masked {
		p.field("form", "%s, with masks", k.Form)
	} else if k.Form != "" {
		p.field("form", "%s", k.Form)
	}
	if len(k.Timed) > 0 {
		p.field("timed", "a run also tries these forms, and keeps the fastest: %s", strings.Join(k.Timed, "; "))
	}
	p.field("checks", "%d of %d remain", k.Checks, k.AllChecks)
	p.field("intensity", "%s operations a byte loaded or stored", units.ThreeDigits(k.OperationsPerByte))
	if len(k.Strided) > 0 {
		p.field("strided", "%s", translate.Briefly(k.Strided))
	}
	if len(k.Group) > 0 {
		p.field("group", "%v", k.Group)
	}
	label = "local"
	for _, limit := range k.Limits {
		verdict := ""
		if k.LocalBytes > limit.Bytes {
			verdict = ", which is too little: make the group's arrays smaller"
		}
		p.field(label, "%d bytes; %s has %d%s", k.LocalBytes, limit.Device, limit.Bytes, verdict)
		label = ""
	}
	for _, advice := range k.Advice {
		p.field("advice", "%s", advice)
	}
}

func (k ExplainedKernel) vectors() string {
	text := "yes"
	if !k.Vectorised {
		text = "no"
	} else if k.Scalar != "" {
		text = "partly"
	}
	if k.Scalar != "" {
		text += ": " + k.Scalar
	}
	if k.Compiler != "" {
		text += "; " + k.Compiler
	}
	return text
}
