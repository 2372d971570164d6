default: allow
access:
  - name: a
    token:
    mode: write
    path: [spec/]
  - name: a
    token: t1
    oauth: true
    users: [42, "", "ana bo"]
    mode: ro
    mode: rw
    paths: [/, "spec/**", ../hr, 'a\b']
  - just-a-name
  - comment: no name or mode
test: []
