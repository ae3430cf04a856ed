# The cloud-in-cell deposit of particles' charges on a periodic grid of 8 MB.
params: {side: 1000, n: 1_000_000, steps: 10}
arrays:
  x: {type: float64, shape: [n], init: "i*i%1000003*7919%1000003/1000003.0*side"}
  y: {type: float64, shape: [n], init: "i*i%999983*104729%999983/999983.0*side"}
  charge: {type: float64, shape: [n], init: "1+i%7/7.0"}
  rho: {type: float64, shape: [side, side], init: 0}
kernels:
  deposit: {go: kernels.go}
run:
  - repeat: steps
    do:
      - deposit(x, y, charge, rho)
outputs: [rho]
