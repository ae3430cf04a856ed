# Diffusion on a periodic grid.
params: {n: 8192, steps: 100}
arrays:
  u: {type: float32, shape: [n, n], init: "(i*7+j*13)%101"}
  v: {type: float32, shape: [n, n], init: 0}
kernels:
  torus: {go: kernels.go}
run:
  - repeat: steps
    do:
      - torus(v, u)
      - swap: [u, v]
outputs: [u]
