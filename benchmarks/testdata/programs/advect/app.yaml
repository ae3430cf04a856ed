# Upwind advection of a tracer by a steady wind, in a periodic box. The wind is in cells a step.
params: {n: 96, steps: 100}
arrays:
  tracer: {type: float32, shape: [n, n, n], init: "(i/8+j/12+k/16)%5"}
  next: {type: float32, shape: [n, n, n], init: 0}
  u: {type: float32, shape: [n, n, n], init: "((j+k)%41-20)/80.0"}
  v: {type: float32, shape: [n, n, n], init: "((i+k)%37-18)/80.0"}
  w: {type: float32, shape: [n, n, n], init: "((i+j)%31-15)/80.0"}
kernels:
  carry: {go: kernels.go}
run:
  - repeat: steps
    do:
      - carry(next, tracer, u, v, w, n)
      - swap: [tracer, next]
outputs: [tracer]
