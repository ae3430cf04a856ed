# Acoustic waves in a medium of varying speed, on a grid that is kept in flat slices.
params: {h: 900, w: 1100, steps: 200}
arrays:
  u: &field {type: float32, shape: [h*w], init: "(i/w*7+i%w*13)%101/101.0"}
  old: *field
  courant2: {type: float32, shape: [h*w], init: "0.1+i/w/100*0.02"}
kernels:
  advance: {go: kernels.go}
run:
  - repeat: steps
    do:
      - advance(old, u, courant2, w, h)
      - swap: [u, old]
outputs: [u]
