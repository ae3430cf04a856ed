# The discrete cosine transform of each 8 x 8 block of a picture, as JPEG has it.
params: {h: 1080, w: 1920, steps: 60}
arrays:
  picture: {type: uint8, shape: [h, w], init: "(i*w+j)*(i*w+j)%1000003*7919%1000003%256"}
  spectrum: {type: float32, shape: [h, w], init: 0}
kernels:
  transform: {go: kernels.go}
run:
  - repeat: steps
    do:
      - call: transform(spectrum, picture)
        over: [h/8, w/8]
outputs: [spectrum]
