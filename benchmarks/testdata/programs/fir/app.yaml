# A causal filter with a finite impulse response, on a signal that starts from silence.
params: {n: 2_000_000, order: 128, steps: 4}
arrays:
  x: {type: float32, shape: [n], init: "i*i%1000003*7919%1000003/1000003.0-0.5"}
  taps: {type: float32, shape: [order], init: "min(i+1, order-i)/4096.0"}
  y: {type: float32, shape: [n], init: 0}
kernels:
  filter: {go: kernels.go}
run:
  - repeat: steps
    do:
      - filter(y, x, taps)
      - swap: [x, y]
outputs: [x]
