package opencl_test

import (
	"bytes"
	"errors"
	"fmt"
	"log"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/opencl"
)

func upperOn(id string, text []byte) (err error) {
	device, err := opencl.Open(id, opencl.Config{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, device.Close()) }()

	const source = "__kernel void upper(__global uchar *text) { text[get_global_id(0)] -= 32; }"
	upper, err := device.Build(&devices.Program{
		Name: "upper", Rank: 1, Params: []devices.Param{{Name: "text", Rank: 1}},
		Foreign: &devices.Foreign{
			Dialect: devices.OpenCL, Entry: "upper", Verbatim: true, Params: make([]devices.ForeignParam, 1),
			Text: func(int) (string, error) { return source, nil },
		},
	})
	if err != nil {
		return err
	}
	size := [3]int{len(text), 1, 1}
	all := []devices.Box{{Hi: size}}
	_, err = upper.Run(&devices.Launch{
		Range: all[0], Args: []devices.Arg{{Memory: devices.Memory{Host: text}, Shape: size, Stride: [3]int{1, 1, 1}}},
		Foreign: &devices.ForeignLaunch{Whole: size, Args: []devices.ForeignArg{
			{ElemBytes: 1, Regions: func() (needed, written []devices.Box) { return all, all }},
		}},
	})
	return err
}

// A kernel runs on the first device. Without one, List says what to install, and Go does the work.
func Example() {
	text := []byte("tandem")
	if found, err := opencl.List(opencl.Config{}); err != nil {
		log.Print("working without OpenCL: ", err)
		text = bytes.ToUpper(text)
	} else if err := upperOn(found[0].ID, text); err != nil {
		log.Fatal(err)
	}
	fmt.Println(string(text))
	// Output: TANDEM
}
