# The mean and the variance of each column of a table, in two passes.
params: {rows: 20_000, cols: 300, steps: 20}
arrays:
  x: {type: float64, shape: [rows, cols], init: "(i*7+j*13)%101*(j%9+1)/10.0"}
  mean: &column {type: float64, shape: [cols], init: 0}
  variance: *column
kernels:
  describe: {go: kernels.go}
run:
  - repeat: steps
    do:
      - describe(mean, variance, x)
outputs: [variance]
