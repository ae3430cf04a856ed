package clsource

import (
	"strings"
	"testing"
)

func FuzzPTX(f *testing.F) {
	f.Add(`.version 7.0
.target sm_75
.address_size 64
.func (.param .b32 r) where() { .reg .b32 %r; mov.u32 %r, %nctaid.y; ret; }
.visible .entry store(.param .u64 .ptr .global .align 4 to, /* a, b */ .param .u32 value) .reqntid 32, 1, 1 {
	.reg .b32 %v; // a comment
	mov.u32 %v, %ctaid.x;
	ret;
}`, "store")
	f.Add(".version 8.0\n.entry k() { mov.u32 %v, %ctaid.x; }", "")
	f.Fuzz(func(t *testing.T, text, entry string) {
		s := source(PTX, text)
		s.Entry = entry
		if k, err := Load(s); err == nil {
			if rewritten, err := k.Text(Variant{}); err != nil || !strings.Contains(rewritten, k.Entry) {
				t.Errorf("the kernel is not rewritten: %v", err)
			}
		}
	})
}
