rules:
  custom:
    missing-metadata:
      level: error
      ignore:
        files: ["*_test.rego"]
  imports:
    unresolved-reference:
      # The compiled access file and the operator's rules arrive at run time.
      except-paths: [data.access, data.access.*, data.operator.*]
  performance:
    with-outside-test-context:
      # Asks about another call than the one in the input. Not on the fast path.
      ignore:
        files: ["call.rego", "door.rego", "*_test.rego"]
  style:
    external-reference:
      # The caller is the same throughout a query, so functions read it from the input.
      max-allowed: 6
