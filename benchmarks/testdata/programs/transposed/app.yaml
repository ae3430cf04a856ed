# Repeated products of a matrix's transpose and a vector, as in the iteration of a Markov chain.
params: {n: 4000, steps: 30}
arrays:
  a: {type: float32, shape: [n, n], init: "(i*7+j*13)%101/(50.0*n)"}
  x: {type: float32, shape: [n], init: "i%103/103.0"}
  y: {type: float32, shape: [n], init: 0}
kernels:
  multiply: {go: kernels.go}
run:
  - repeat: steps
    do:
      - multiply(y, a, x)
      - swap: [x, y]
outputs: [x]
