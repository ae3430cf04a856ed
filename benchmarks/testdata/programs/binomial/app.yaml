# The prices of American puts, each on a Cox-Ross-Rubinstein tree of 256 levels.
params: {n: 12_000}
arrays:
  price: {type: float64, shape: [n], init: 0}
  spot: {type: float64, shape: [n], init: "80+i%101*0.4"}
  strike: {type: float64, shape: [n], init: "90+i%103*0.2"}
  years: {type: float64, shape: [n], init: "0.25+i%8*0.25"}
kernels:
  americanPut: {go: kernels.go}
run:
  - americanPut(price, spot, strike, years, 0.04, 0.3)
outputs: [price]
