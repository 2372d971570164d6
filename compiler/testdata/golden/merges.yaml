default: Deny
access:
  - &reader {name: reader, users: ana, mode: ro, paths: &docs [docs/]}
  - &writer {name: writer, token: t1, mode: rw, paths: [drafts/]}
  - name: own-keys-then-the-first-source
    <<: [*reader, *writer]
    users: [bo]
  - {name: aliased, mode: ro, paths: *docs}
