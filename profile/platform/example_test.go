package platform_test

import (
	"fmt"
	"log"

	"github.com/tandemrt/tandem/profile/platform"
)

func ExampleParse() {
	p, err := platform.Parse("small.yaml", []byte("cpu: {workers: 4}\ngpus: [{to_gpu: 10GB/s, to_host: 10GB/s}]"))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s, %.2f s for a gigabyte\n", p.Machine.Devices[1].ID, p.Machine.CopySeconds(0, 1, 1e9))
	// Output: gpu:0, 0.10 s for a gigabyte
}
