version: "2"

linters:
  default: standard
  enable:
    - bidichk
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errname
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - gosec
    - intrange
    - makezero
    - misspell
    - modernize
    - nilerr
    - nilnesserr
    - nolintlint
    - reassign
    - revive
    - rowserrcheck
    - unconvert
    - usestdlibvars
    - usetesting
    - wastedassign
  settings:
    depguard:
      rules:
        imports-point-one-way:
          files: ["**/compiler/**", "**/rego/**", "**/store/**", "!$test"]
          deny:
            - pkg: github.com/postern-mcp/postern/server
              desc: imports go from cmd to server to compiler, rego and store
        libraries-stay-light:
          files: ["**/server/mcp/*.go", "**/store/token/*.go", "!$test"]
          deny:
            - { pkg: github.com/open-policy-agent, desc: other programs import this package }
            - { pkg: github.com/labstack, desc: other programs import this package }
            - { pkg: github.com/jackc, desc: other programs import this package }
            - { pkg: modernc.org, desc: other programs import this package }
    gosec:
      excludes:
        - G104 # errcheck does this
        - G115 # flags every integer conversion
        - G304 # the commands open the files that their user names
    nolintlint:
      require-explanation: true
      require-specific: true
    revive:
      rules:
        - name: context-as-argument
          arguments: [{ allowTypesBefore: "*testing.T,testing.TB" }]
        - name: early-return
        - name: error-return
        - name: error-strings
        - name: indent-error-flow
        - name: package-comments
        - name: receiver-naming
        - name: superfluous-else
        - name: unreachable-code
        - name: var-naming
          arguments: [[], [], [{ skipPackageNameChecks: true }]]
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests use seeded randomness, made-up secrets and programs of their own.
      - path: (_test\.go|test/[^/]+\.go)$
        linters: [gosec]
      # The verbs about credentials are no credentials.
      - path: server/policy/action\.go$
        text: G101

formatters:
  enable: [gofmt, goimports]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-serial-runners: true
