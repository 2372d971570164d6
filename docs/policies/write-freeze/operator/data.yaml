freezes:
  - from: "2030-12-20T00:00:00Z"
    until: "2031-01-06T00:00:00Z"
