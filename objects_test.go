package tandem_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"log"
	"math/bits"
	"slices"
	"testing"

	"github.com/tandemrt/tandem"
	"github.com/tandemrt/tandem/array"
	"github.com/tandemrt/tandem/internal/testenv"
	. "github.com/tandemrt/tandem/internal/testkernels/tandemtest"
)

// polynomial is a type of the user's whose size changes: its coefficients, from the constant up.
type polynomial []int32

// polynomials packs one as its length and its coefficients.
type polynomials struct{}

func (polynomials) Size(p polynomial) int { return 4 * (1 + len(p)) }

func (polynomials) Pack(dst []byte, p polynomial) {
	for i, c := range append([]int32{int32(len(p))}, p...) {
		binary.NativeEndian.PutUint32(dst[4*i:], uint32(c))
	}
}

func (polynomials) Unpack(src []byte) (polynomial, error) {
	n := int(binary.NativeEndian.Uint32(src))
	if 4*(1+n) > len(src) {
		return nil, errors.New("it is cut short")
	}
	p := make(polynomial, n)
	_, err := binary.Decode(src[4:], binary.NativeEndian, p)
	return p, err
}

func (polynomials) Footprint(p polynomial) uint64 { return uint64(bits.Len(uint(len(p)))) }

type productArgs struct{ Product, Factor tandem.Value[polynomial] }

var multiplyBy = tandem.NewCodelet("multiplyBy", func(_ context.Context, a productArgs) error {
	p, errP := a.Product.Get()
	q, errQ := a.Factor.Get()
	if err := errors.Join(errP, errQ); err != nil {
		return err
	}
	product := make(polynomial, len(p)+len(q)-1)
	for i := range p {
		for j := range q {
			product[i+j] += p[i] * q[j]
		}
	}
	return a.Product.Set(product)
})

func ExampleValue() {
	ctx := context.Background()
	rt, err := tandem.Open(tandem.Devices("none"), tandem.Home(""))
	if err != nil {
		log.Fatal(err)
	}
	power := array.NewObject(polynomials{}, polynomial{1}, 64)
	factor := array.NewObject(polynomials{}, polynomial{1, 1}, 0)
	step := multiplyBy.Call(productArgs{tandem.WriteValue(power), tandem.ReadValue(factor)})
	if err := errors.Join(rt.Run(ctx, tandem.Repeat(4, step)), rt.Close()); err != nil {
		log.Fatal(err)
	}
	fmt.Println(power.Get(ctx))
	// Output: [1 4 6 4 1] <nil>
}

func TestAnObjectMovesToADeviceAndBack(t *testing.T) {
	const source = `__kernel void derive(__global int *p) { for (int i = 1; i < p[0]; i++) p[i] = i * p[i + 1]; p[0]--; }`
	derive := tandem.NewCodelet[tandem.Value[polynomial]]("derive", nil).WithOpenCL("cl", source, "derive", func(p tandem.Value[polynomial]) tandem.OpenCLLaunch {
		return tandem.OpenCLLaunch{Global: []int{1}, Args: []tandem.LaunchArg{p}}
	})
	ctx, rt := t.Context(), Open(t, tandem.Devices(testenv.OpenCL(t)), tandem.HostMemory(1<<20), tandem.Spill(t.TempDir()))
	p, factor := array.NewObject(polynomials{}, polynomial{1, 2, 1}, 20), array.NewObject(polynomials{}, polynomial{1, 1}, 0)
	grow := multiplyBy.Call(productArgs{tandem.WriteValue(p), tandem.ReadValue(factor)})
	Must(t, rt.Run(ctx, tandem.Seq(grow, derive.Call(tandem.WriteValue(p)), grow)))
	if got, err := p.Get(ctx); err != nil || !slices.Equal(got, polynomial{3, 9, 9, 3}) {
		t.Errorf("got %v, %v", got, err)
	}
	WantError(t, rt.Run(ctx, grow), "takes 24 bytes", "give NewObject more room")
	Must(t, p.Set(ctx, polynomial{1}))
	WantError(t, rt.Run(ctx, multiplyBy.Call(productArgs{tandem.ReadValue(p), tandem.ReadValue(factor)})), "cannot be set")
	WantError(t, rt.Run(ctx, multiplyBy.Call(productArgs{tandem.WriteValue[polynomial](nil), tandem.ReadValue(factor)})), "is nil")
	Must(t, p.Bytes().Set(ctx, 99, 0))
	_, err := p.Get(ctx)
	WantError(t, err, "unpacking a tandem_test.polynomial", "cut short")
}

func TestTimingsAreKeptByFootprint(t *testing.T) {
	home := t.TempDir()
	rt, one := Open(t, tandem.Home(home)), array.NewObject(polynomials{}, polynomial{1}, 0)
	for _, length := range []int{2, 3, 40} {
		p := array.NewObject(polynomials{}, make(polynomial, length), 1000)
		Must(t, rt.Run(t.Context(), tandem.Repeat(4, multiplyBy.Call(productArgs{tandem.WriteValue(p), tandem.ReadValue(one)}))))
	}
	Must(t, rt.Close())
	store, err := tandem.Models(func(string) {}, tandem.Home(home))
	Must(t, err)
	if models, err := store.List(); err != nil || len(models) != 1 || len(models[0].Rows) != 2 {
		t.Errorf("want one model with two footprints, got %+v, %v", models, err)
	}
}
