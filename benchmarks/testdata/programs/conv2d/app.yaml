# The convolution of a picture with a filter whose size is known only at run time, where the filter fits whole.
params: {n: 1500, size: 7, steps: 8}
arrays:
  src: {type: float32, shape: [n+size-1, n+size-1], init: "(i*7+j*13)%101/101.0"}
  filter: {type: float32, shape: [size, size], init: "(i*3+j*5)%11/250.0"}
  dst: {type: float32, shape: [n, n], init: 0}
kernels:
  convolve: {go: kernels.go}
run:
  - repeat: steps
    do:
      - convolve(dst, src, filter)
outputs: [dst]
