# The assignment step of k-means. Coordinates are multiples of 1/64, so distances are exact in any order.
x-suite: reordered
params: {n: 100_000, dims: 16, clusters: 40, steps: 4}
arrays:
  points: {type: float32, shape: [n, dims], init: "(i*dims+j)*(i*dims+j)%1000003*7919%1000003%256/64.0"}
  centres: {type: float32, shape: [clusters, dims], init: "(i*i*37+j*j*11+i*j*53)%256/64.0"}
  label: {type: int32, shape: [n], init: 0}
kernels:
  assign: {go: kernels.go}
run:
  - repeat: steps
    do:
      - assign(label, points, centres)
outputs: [label]
