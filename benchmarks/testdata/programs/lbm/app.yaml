# The D2Q9 lattice Boltzmann method on a periodic grid: streaming and BGK collision in one pass.
params: {n: 600, steps: 60}
arrays:
  f: {type: float32, shape: [9, n, n], init: "((i==0)*16 + (i>0&&i<5)*4 + (i>4))/36.0 * (1+(i*29+j*7+k*13)%101/1010.0)"}
  g: {type: float32, shape: [9, n, n], init: 0}
kernels:
  step: {go: kernels.go}
run:
  - repeat: steps
    do:
      - {call: "step(g, f, 1.2)", over: [n, n]}
      - swap: [f, g]
outputs: [f]
