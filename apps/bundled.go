package apps

import (
	"embed"

	// Each adds itself to bundle.All.
	_ "github.com/tandemrt/tandem/apps/bfs"
	_ "github.com/tandemrt/tandem/apps/blackscholes"
	_ "github.com/tandemrt/tandem/apps/cg"
	_ "github.com/tandemrt/tandem/apps/cholesky"
	_ "github.com/tandemrt/tandem/apps/fdtd"
	_ "github.com/tandemrt/tandem/apps/fft"
	_ "github.com/tandemrt/tandem/apps/heat"
	_ "github.com/tandemrt/tandem/apps/hotspot"
	_ "github.com/tandemrt/tandem/apps/imagepipe"
	_ "github.com/tandemrt/tandem/apps/kmeans"
	_ "github.com/tandemrt/tandem/apps/lu"
	_ "github.com/tandemrt/tandem/apps/mandelbrot"
	_ "github.com/tandemrt/tandem/apps/matmul"
	_ "github.com/tandemrt/tandem/apps/nbody"
	_ "github.com/tandemrt/tandem/apps/nqueens"
	_ "github.com/tandemrt/tandem/apps/qr"
	_ "github.com/tandemrt/tandem/apps/saxpy"
	_ "github.com/tandemrt/tandem/apps/softmax"
	_ "github.com/tandemrt/tandem/apps/sort"
	_ "github.com/tandemrt/tandem/apps/spmv"
	_ "github.com/tandemrt/tandem/apps/stream"
	_ "github.com/tandemrt/tandem/apps/taskstencil"
)

//go:embed */app.yaml */*.cl */*.h
var bundledFiles embed.FS
