# The symmetric rank-k update C = alpha A A' + beta C, in the lower triangle.
x-suite: reordered
params: {n: 700, depth: 500, steps: 6}
arrays:
  c: {type: float64, shape: [n, n], init: "(i*11+j*5)%103/103.0"}
  a: {type: float64, shape: [n, depth], init: "(i*7+j*13)%101/101.0"}
kernels:
  update: {go: kernels.go}
run:
  - repeat: steps
    do:
      - update(c, a, 1.5, 1.2)
outputs: [c]
