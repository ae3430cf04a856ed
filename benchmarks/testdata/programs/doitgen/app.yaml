# The product of a tensor of three dimensions and a matrix, along the last dimension, as in multiresolution analysis.
params: {nr: 100, nq: 90, np: 120, steps: 5}
arrays:
  a: {type: float64, shape: [nr, nq, np], init: "(i*j+k)%17/17.0"}
  c: {type: float64, shape: [np, np], init: "(i*j+i)%13/13.0"}
  out: {type: float64, shape: [nr, nq, np], init: 0}
kernels:
  contract: {go: kernels.go}
run:
  - repeat: steps
    do:
      - contract(out, a, c)
outputs: [out]
