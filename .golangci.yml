version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      # Imports point one way: see docs/architecture.md. Tests may import upwards.
      rules:
        pure:
          list-mode: strict
          files: ['**/internal/protocol/*.go', '**/internal/wire/*.go', '**/internal/transport/outbox/*.go', '!$test']
          allow:
            - cmp$
            - container/
            - crypto/sha1$
            - embed$
            - encoding/
            - errors$
            - fmt$
            - hash/
            - maps$
            - math/
            - regexp$
            - slices$
            - strconv$
            - strings$
            - time$
            - unicode$
            - github.com/redfence/redfence/clock$
            - github.com/redfence/redfence/fencing$
            - github.com/redfence/redfence/quorum$
            - github.com/redfence/redfence/internal/wire$
        bottom:
          list-mode: lax
          files: ['**/clock/*.go', '**/quorum/*.go', '**/fencing/**', '**/internal/history/**', '**/internal/transport/**', '!$test']
          deny:
            - {pkg: github.com/redfence/redfence/internal/protocol, desc: it is not below this package}
            - {pkg: github.com/redfence/redfence/internal/driver, desc: it is above this package}
            - {pkg: github.com/redfence/redfence/redlock, desc: it is above this package}
        driver:
          list-mode: lax
          files: ['**/internal/driver/*.go', '**/internal/sim/**', '!$test']
          deny:
            - {pkg: github.com/redfence/redfence/redlock, desc: it is above this package}
        library:
          list-mode: lax
          files: ['**/clock/*.go', '**/quorum/*.go', '**/fencing/**', '**/internal/history/**', '**/internal/transport/**', '**/internal/driver/*.go', '**/redlock/*.go', '!$test']
          deny:
            - {pkg: github.com/redfence/redfence/election, desc: it is above this package}
            - {pkg: github.com/redfence/redfence/chaos, desc: it is above this package}
            - {pkg: github.com/redfence/redfence/internal/sim, desc: users would link it}
            - {pkg: github.com/redfence/redfence/internal/testkit, desc: users would link it}
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker|Tick)|clock\.System|rand\.([A-QS-Z].*))$
          msg: the core is told the time, and is given its random source
    errcheck:
      exclude-functions:
        # Nothing useful can be done when a message cannot be printed.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      - linters: [forbidigo]
        path-except: internal/(protocol|wire|transport/outbox)/
      - linters: [forbidigo]
        path: _test\.go
formatters:
  enable:
    - gofmt
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
