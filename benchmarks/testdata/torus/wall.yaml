# Diffusion on a grid whose edges reflect.
params: {n: 8192, steps: 100}
arrays:
  u: {type: float32, shape: [n, n], init: "(i*7+j*13)%101"}
  v: {type: float32, shape: [n, n], init: 0}
kernels:
  wall: {go: kernels.go}
run:
  - repeat: steps
    do:
      - wall(v, u)
      - swap: [u, v]
outputs: [u]
