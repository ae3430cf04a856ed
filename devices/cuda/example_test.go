package cuda_test

import (
	"bytes"
	"errors"
	"fmt"
	"log"

	"github.com/tandemrt/tandem/devices"
	"github.com/tandemrt/tandem/devices/cuda"
)

func upperOn(id string, text []byte) (err error) {
	card, err := cuda.Open(id, cuda.Config{})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, card.Close()) }()

	const source = "__global__ void upper(char *text) { text[blockIdx.x] -= 32; }"
	upper, err := card.Build(&devices.Program{
		Name: "upper", Rank: 1, Params: []devices.Param{{Name: "text", Rank: 1}},
		Foreign: &devices.Foreign{
			Dialect: devices.CUDA, Entry: "upper", Verbatim: true, Group: [3]int{1, 1, 1}, Params: make([]devices.ForeignParam, 1),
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

// A kernel runs on the first card. Without a card or NVRTC, the error says which, and Go does the work.
func Example() {
	text := []byte("tandem")
	switch err := upperOn("cuda:0", text); {
	case errors.Is(err, cuda.ErrNoDriver), errors.Is(err, cuda.ErrNoCard), errors.Is(err, devices.ErrUnsupported):
		log.Print("working without CUDA: ", err)
		text = bytes.ToUpper(text)
	case err != nil:
		log.Fatal(err)
	}
	fmt.Println(string(text))
	// Output: TANDEM
}
