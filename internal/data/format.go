package data

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/internal/invalid"
	"github.com/tandemrt/tandem/internal/region"
	"github.com/tandemrt/tandem/internal/suggest"
)

// Format is the layout of a datum in device memory, where that differs from the host's.
// It is immutable.
//
// A block of n records is stored in columns: the field at byte offset o of a record has
// its column at byte n*o of the block. A record is an element or, if the fields are
// the last dimension, a row of the block.
type Format struct {
	// Elem is the type of the elements on a device. If that is not the host's, ToDevice and
	// ToHost convert packed elements.
	Elem             reflect.Type
	ToDevice, ToHost func(dst, src []byte)
	// Split gives each number of an element a column. Without it, there is one for all.
	Split bool

	// lastDim is set if the elements are numbers, and the columns the last dimension's.
	lastDim bool
	columns []Column
}

// Column is a field of a record.
type Column struct {
	Name   string // such as "Pos.X" or "V[2]", or "" for all of it
	Type   reflect.Type
	Offset int
}

// maxColumns bounds the copies that one transfer takes.
const maxColumns = 256

// WithFormat gives the new datum of a view a format.
func WithFormat(v *View, f Format) error {
	if v.Err != nil {
		return v.Err
	}
	d := v.Datum
	if _, err := newDatum(f.Elem, d.Shape[:d.Rank]); err != nil {
		return err
	}
	f.columns = []Column{{Type: f.Elem}}
	count := 1
	if f.Split {
		f.columns = fieldsOf(nil, f.columns[0])
		count = len(f.columns)
		if f.lastDim = f.ToDevice == nil && f.columns[0].Name == "" && d.Rank > 1; f.lastDim {
			count = d.Shape[d.Rank-1]
		}
	}
	switch {
	case count > maxColumns:
		return invalid.Errorf("the %v would have over %d columns", d, maxColumns)
	case d.Rank == region.MaxRank && !f.lastDim:
		return invalid.Errorf("the %v has three dimensions, and a layout for its elements allows two", d)
	case slices.ContainsFunc(f.columns, func(c Column) bool { return c.Offset%int(c.Type.Size()) != 0 }):
		return invalid.Errorf("a field of %v is not aligned to its size, so it cannot be a column", f.Elem)
	case count > 1 || f.ToDevice != nil:
		d.Format = &f
	}
	return nil
}

// fieldsOf appends the scalar fields of a value. It stops once there are more than maxColumns.
func fieldsOf(all []Column, c Column) []Column {
	switch t := c.Type; t.Kind() {
	case reflect.Struct:
		for f := range t.Fields() {
			name := f.Name
			if c.Name != "" {
				name = c.Name + "." + name
			}
			all = fieldsOf(all, Column{name, f.Type, c.Offset + int(f.Offset)})
		}
	case reflect.Array:
		for i := 0; i < t.Len() && len(all) <= maxColumns && t.Size() > 0; i++ {
			all = fieldsOf(all, Column{fmt.Sprintf("%s[%d]", c.Name, i), t.Elem(), c.Offset + i*int(t.Elem().Size())})
		}
	default:
		all = append(all, c)
	}
	return all
}

// OfNumbers reports whether the columns are those of the datum's last dimension.
func (f *Format) OfNumbers() bool { return f != nil && f.lastDim }

// Strideable reports whether strides can address the view's elements in the columns.
func (v *View) Strideable() bool { return !v.reshaped || !v.Datum.Format.OfNumbers() }

// elemBytes returns the size of an element in a memory.
func (d *Datum) elemBytes(memory int) int {
	if d.Format != nil && memory != HostMemory && memory != Backing {
		return int(d.Format.Elem.Size())
	}
	return d.ElemBytes
}

// Arg describes a view of the block's elements to a kernel.
func (b *Block) Arg(v *View) devices.Arg {
	f := b.Datum.Format
	if f == nil || b.Memory == HostMemory {
		return v.Within(b.Storage(), b.Box)
	}
	records := b.records(b.Box)
	stride := region.Strides(records.Shape())
	if f.lastDim {
		stride[b.Datum.Rank-1] = records.Size()
	}
	l := v.laidOut(b.Box, stride)
	return devices.Arg{Memory: b.Storage(), Offset: l.Offset, Shape: l.Shape, Stride: l.Stride, Records: records.Size()}
}

// records returns the records that a box of the datum touches.
func (b *Block) records(box region.Box) region.Box {
	if b.Datum.Format.lastDim {
		return box.With(b.Datum.Rank-1, 0, 1)
	}
	return box
}

// Column narrows an argument for v, on the host or on a device, to one field of its elements.
func (v *View) Column(at devices.Arg, name string) (devices.Arg, reflect.Type, error) {
	d := v.Datum
	elem, columns := d.Elem, fieldsOf(nil, Column{Type: d.Elem})
	if d.Format != nil && (at.Records > 0 || d.Format.ToDevice != nil) {
		elem, columns = d.Format.Elem, d.Format.columns
	}
	var names []string
	for _, c := range columns {
		if size := int(c.Type.Size()); c.Name == name && c.Offset%size == 0 && d.Rank < region.MaxRank {
			if at.Records > 0 {
				at.Offset, at.Records = at.Offset+c.Offset/size*at.Records, 0
				return at, c.Type, nil
			}
			step := int(elem.Size()) / size
			at.Offset = at.Offset*step + c.Offset/size
			for d := range v.Rank {
				at.Stride[d] *= step
			}
			return at, c.Type, nil
		}
		names = append(names, c.Name)
	}
	if d.Rank == region.MaxRank {
		return at, nil, invalid.Errorf("the %v has three dimensions, and one with columns may have two", d)
	}
	return at, nil, invalid.Errorf("the %v: %w", d, suggest.Unknown("column", name, names))
}

// strip is one column of a range of records.
type strip struct {
	size int
	// inRecord is where it starts in a record of the transfer's box, in bytes. inBlock tells
	// the same for a record of a block.
	inRecord int
	inBlock  func(*Block) int
}

func (t *Transfer) strips(box region.Box) (strips []strip) {
	d := t.Src.Datum
	if last := d.Rank - 1; d.Format.lastDim {
		for j := box.Lo[last]; j < box.Hi[last]; j++ {
			strips = append(strips, strip{d.ElemBytes, (j - box.Lo[last]) * d.ElemBytes, func(b *Block) int { return (j - b.Box.Lo[last]) * d.ElemBytes }})
		}
		return strips
	}
	for _, c := range d.Format.columns {
		strips = append(strips, strip{int(c.Type.Size()), c.Offset, func(*Block) int { return c.Offset }})
	}
	return strips
}

func (s strip) in(b *Block) side {
	records := b.records(b.Box)
	return side{b.Storage(), s.inBlock(b) * records.Size(), records}
}

// Make calls do for each device copy that the transfer takes, and converts the
// elements if the datum has a format.
func (t *Transfer) Make(do func(devices.Copy) error) (err error) {
	d := t.Src.Datum
	if d.Format == nil {
		return do(t.Copy())
	}
	if t.Src.Memory != HostMemory && t.Dst.Memory != HostMemory {
		for _, s := range t.strips(t.Box) {
			if err := do(copyOf(t.Src.records(t.Box), s.size, s.in(t.Dst), s.in(t.Src))); err != nil {
				return err
			}
		}
		return nil
	}
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("its conversion panicked: %v", cause)
		}
	}()
	// The buffer has three aligned parts: the host's layout, the device's, and one column.
	const align = 16
	elem := max(d.ElemBytes, int(d.Format.Elem.Size()))
	maxElems := max(1, stagingBytes/4/elem)
	partBytes := (min(maxElems, t.Box.Size())*elem + align - 1) / align * align
	buffer := allocate(3 * partBytes)
	for box := range chunks(t.Box, maxElems) {
		if err := t.convert(box, [3][]byte{buffer[:partBytes], buffer[partBytes : 2*partBytes], buffer[2*partBytes:]}, do); err != nil {
			return err
		}
	}
	return nil
}

func (t *Transfer) convert(box region.Box, buffers [3][]byte, do func(devices.Copy) error) error {
	d, toHost := t.Src.Datum, t.Dst.Memory == HostMemory
	host, device := t.Src, t.Dst
	if toHost {
		host, device = device, host
	}
	f, records, elems := d.Format, device.records(box), host.packed().contiguous(box)
	apart := elems == nil
	gathered := packed{box, buffers[0][:box.Size()*d.ElemBytes], d.ElemBytes}
	if apart {
		if elems = gathered.bytes; !toHost {
			gathered.copyFrom(host.packed(), box)
		}
	}
	converted := elems
	if f.ToDevice != nil {
		if converted = buffers[1][:box.Size()*int(f.Elem.Size())]; !toHost {
			f.ToDevice(converted, elems)
		}
	}
	pitch := len(converted) / records.Size()
	for _, s := range t.strips(box) {
		column := side{devices.Memory{Host: buffers[2][:records.Size()*s.size]}, 0, records}
		if !toHost {
			moveStrided(column.Host, s.size, converted[s.inRecord:], pitch, s.size, records.Size())
			if err := do(copyOf(records, s.size, s.in(device), column)); err != nil {
				return err
			}
		} else if err := do(copyOf(records, s.size, column, s.in(device))); err != nil {
			return err
		} else {
			moveStrided(converted[s.inRecord:], pitch, column.Host, s.size, s.size, records.Size())
		}
	}
	if toHost && f.ToHost != nil {
		f.ToHost(elems, converted)
	}
	if toHost && apart {
		host.packed().copyFrom(gathered, box)
	}
	return nil
}

// moveStrided copies n values of size bytes. The pitches are in bytes.
func moveStrided(dst []byte, dstPitch int, src []byte, srcPitch, size, n int) {
	switch {
	case dstPitch == srcPitch && srcPitch == size:
		copy(dst[:n*size], src)
	case size == 4:
		moveWords[[4]byte](dst, dstPitch/size, src, srcPitch/size, n)
	case size == 8 && dstPitch%size+srcPitch%size == 0:
		moveWords[[8]byte](dst, dstPitch/size, src, srcPitch/size, n)
	default:
		for i := range n {
			copy(dst[i*dstPitch:][:size], src[i*srcPitch:])
		}
	}
}

func moveWords[T any](dst []byte, dstStep int, src []byte, srcStep, n int) {
	to, from := Elements[T](dst), Elements[T](src)
	for i := range n {
		to[i*dstStep] = from[i*srcStep]
	}
}
