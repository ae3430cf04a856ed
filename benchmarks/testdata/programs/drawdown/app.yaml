# The maximum drawdown of each asset, its deepest fall from an earlier peak, from a table with a row for each day.
params: {days: 2520, assets: 1000, steps: 200}
arrays:
  returns: {type: float32, shape: [days, assets], init: "((i*assets+j)*(i*assets+j)%1000003*7919%1000003%401-197)/10000.0"}
  worst: {type: float32, shape: [assets], init: 0}
kernels:
  maxDrawdown: {go: kernels.go}
run:
  - repeat: steps
    do:
      - maxDrawdown(worst, returns)
outputs: [worst]
