# A survey's weighted table of district by age group. One answer in fifty has no age.
params: {n: 2_000_000, districts: 400, groups: 18, steps: 25}
arrays:
  district: {type: int16, shape: [n], init: "(i*i%1000003*7919%1000003+i)%districts"}
  age: {type: int8, shape: [n], init: "max(i*i%1000003*7919%1000003%100-2, -1)"}
  weight: {type: float64, shape: [n], init: "0.5+i%31/20.0"}
  table: {type: float64, shape: [districts, groups], init: 0}
kernels:
  tabulate: {go: kernels.go}
run:
  - repeat: steps
    do:
      - tabulate(district, age, weight, table)
outputs: [table]
