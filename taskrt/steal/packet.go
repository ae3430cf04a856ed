package steal

import (
	"encoding/binary"
	"fmt"
	"reflect"
	"slices"

	"github.com/tandemrt/tandem/internal/data"
	"github.com/tandemrt/tandem/sched"
	"github.com/tandemrt/tandem/taskrt"
)

// This file packs a stolen job and its results. The thief works on arrays of its own, of
// the shapes of the job's views. For a reduction it gets one that holds the identity.

type packet []byte

func (p *packet) put(numbers ...int) {
	for _, n := range numbers {
		*p = binary.AppendVarint(*p, int64(n))
	}
}

func (p *packet) putBytes(b []byte) {
	p.put(len(b))
	*p = append(*p, b...)
}

// putElements returns a visitor that appends the elements of a view.
func (p *packet) putElements(v *data.View) data.Visitor {
	return func(host []byte, l *data.Layout) error {
		bytes := v.Len() * v.Datum.ElemBytes
		p.put(bytes)
		*p = slices.Grow(*p, bytes+1) // the transport may add a byte
		*p = (*p)[:len(*p)+l.Gather((*p)[len(*p):][:bytes], host, v.Datum.ElemBytes)]
		return nil
	}
}

func (p *packet) number() int {
	n, size := binary.Varint(*p)
	*p = (*p)[size:]
	return int(n)
}

func (p *packet) bytes() (b []byte) {
	n := p.number()
	b, *p = (*p)[:n], (*p)[n:]
	return b
}

// lentBytes returns what a job's arrays take, or false if copies of them would not do.
func lentBytes(uses []data.Use) (bytes int, ok bool) {
	for i, u := range uses {
		if d := u.View.Datum; d.Format != nil || d.Object != nil { // which hold functions of the user's
			return 0, false
		}
		aliased := func(earlier data.Use) bool { return u.Conflicts(earlier) }
		if u.Part != nil && u.Mode != data.Reduce || u.Mode.Writes() && (slices.ContainsFunc(uses[:i], aliased) || slices.ContainsFunc(uses[i+1:], aliased)) {
			return 0, false
		}
		bytes += u.View.Len() * u.View.Datum.ElemBytes
	}
	return bytes, bytes <= maxLentBytes
}

func (p *packet) putUses(job *taskrt.Stealable) error {
	uses := job.Own.Uses()
	p.put(len(uses))
	for _, u := range uses {
		v := u.View
		p.put(int(u.Mode), v.Rank)
		p.put(v.Shape[:v.Rank]...)
		switch {
		case u.Empty() || u.Mode == data.Overwrite:
			p.putBytes(nil)
		case u.Mode == data.Reduce:
			identity := aligned(v.Len() * v.Datum.ElemBytes)
			u.Part.Operator.Identity(identity)
			p.putBytes(identity)
		default:
			if err := job.Read(v, p.putElements(v)); err != nil {
				return err
			}
		}
	}
	return nil
}

func aligned(bytes int) []byte { return data.Bytes(make([]uint64, (bytes+7)/8))[:bytes] }

// packedUse is a use as it travels.
type packedUse struct {
	mode  data.Mode
	shape []int
	elems []byte
}

func (p *packet) uses() []packedUse {
	uses := make([]packedUse, p.number())
	for i := range uses {
		u := &uses[i]
		u.mode = data.Mode(p.number())
		for range p.number() {
			u.shape = append(u.shape, p.number())
		}
		u.elems = p.bytes()
	}
	return uses
}

func (u packedUse) unpack(elem reflect.Type) data.Use {
	v := data.New(elem, u.shape)
	if len(u.elems) > 0 {
		copy(v.Datum.Host(), u.elems)
	}
	if u.mode == data.Reduce || u.mode == data.Commute {
		u.mode = data.Write
	}
	return data.Use{View: &v, Mode: u.mode}
}

// resultJob runs in the place of a job that was lent, and gives its arrays the results.
type resultJob struct {
	own     taskrt.Job
	results [][]byte
	err     error
}

func (r *resultJob) Name() string              { return r.own.Name() }
func (r *resultJob) Uses() []data.Use          { return r.own.Uses() }
func (*resultJob) CanRun(device int) bool      { return device == sched.CPU }
func (*resultJob) Cost(int) (sched.Cost, bool) { return sched.Cost{}, true }

func (r *resultJob) Run(a *taskrt.Activation) error {
	if r.err != nil {
		return r.err
	}
	for i, u := range r.Uses() {
		if !u.Mode.Writes() || u.Empty() {
			continue
		}
		v, elems := a.View(i), r.results[0]
		r.results = r.results[1:]
		size := v.Datum.ElemBytes
		if len(elems) != v.Len()*size {
			return fmt.Errorf("%s: another rank returned %d bytes for %v, so the ranks run different programs", r.Name(), len(elems), v)
		}
		if u.Mode == data.Reduce {
			u.Part.Operator.Fold(v.Datum.Host(), append(aligned(len(elems))[:0], elems...))
			continue
		}
		at := v.OnHost()
		(&data.Layout{Offset: at.Offset, Shape: at.Shape, Stride: at.Stride}).Scatter(at.Host, elems, size)
	}
	return nil
}
