version: "2"
run:
  tests: true
linters:
  default: standard
  enable:
    - errorlint
    - misspell
    - nilerr
    - revive
    - unconvert
    - unparam
  settings:
    revive:
      rules:
        - name: exported
        - name: package-comments
        - name: error-strings
          disabled: true
        - name: indent-error-flow
        - name: receiver-naming
        - name: var-naming
    staticcheck:
      checks: [all, -ST1005] # a message may end in a question: did you mean "x"?
  exclusions:
    rules:
      # Its conversions keep Go from fusing, and a comment in it would change the digest of every kernel that uses it.
      - path: kernel/random\.go
        linters: [unconvert]
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
