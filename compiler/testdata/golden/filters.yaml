# Each kind of entry, and so each part of the index.
default: deny
access:
  - name: spec-writer
    token: t1
    users: [build-bot]
    mode: rw
    paths: [spec/, README.md]
  - name: people
    oauth: yes
    users: [Ana, bo, ana]
    mode: RO
    paths: [//café/./menu/, notes]
  - name: everyone-else
    oauth: false
    mode: ro
    paths: public/
tests:
  - caller: {oauth: true}
    none: [hr/]
