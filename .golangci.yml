version: "2"

linters:
  default: standard
  enable:
    - copyloopvar
    - errorlint
    - gocritic
    - intrange
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
  settings:
    staticcheck:
      # ST1005 forbids capitals and full stops in errors; ours are Redis's texts.
      checks: [all, -ST1005]
  exclusions:
    presets: [std-error-handling]

formatters:
  enable: [gofmt]
