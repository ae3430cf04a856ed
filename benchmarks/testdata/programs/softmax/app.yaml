# The softmax of each row.
x-suite: reordered
params: {rows: 4000, cols: 1000, steps: 6}
arrays:
  x: {type: float32, shape: [rows, cols], init: "(i*7+j*13)%101/10.0"}
  y: {type: float32, shape: [rows, cols], init: 0}
kernels:
  softmax: {go: kernels.go}
run:
  - repeat: steps
    do:
      - {call: "softmax(y, x)", over: [rows]}
outputs: [y]
