default: deny
access:
  - name: a
    mode: ro
  - name: b
    paths: [spec/]
   mode: ro
  - name: c
    mode: ro
