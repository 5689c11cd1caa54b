- id: asmlens
  name: asmlens
  description: Lints inline asm. Builds asmlens with Cargo on first use.
  language: script
  entry: scripts/pre-commit
  files: '\.(c|cc|cpp|cxx|h|hh|hpp|hxx|rs|s|S)$'
  require_serial: true

- id: asmlens-installed
  name: asmlens
  description: Lints inline asm with the asmlens that is on PATH.
  language: system
  entry: asmlens lint
  files: '\.(c|cc|cpp|cxx|h|hh|hpp|hxx|rs|s|S)$'
  require_serial: true
