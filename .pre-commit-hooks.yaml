- id: asmlens
  name: asmlens
  description: Lints inline asm and assembly files. Builds asmlens with Cargo on first use.
  language: script
  entry: scripts/pre-commit
  files: '\.(c|cc|cp|cpp|cxx|c\+\+|C|CPP|m|mm|cppm|ccm|cxxm|c\+\+m|ixx|h|hh|hpp|hxx|h\+\+|H|HPP|inl|ipp|tcc|tpp|txx|rs|s|S|sx)$'
  require_serial: true

- id: asmlens-installed
  name: asmlens
  description: Lints inline asm and assembly files with the asmlens that is on PATH.
  language: system
  entry: asmlens lint
  files: '\.(c|cc|cp|cpp|cxx|c\+\+|C|CPP|m|mm|cppm|ccm|cxxm|c\+\+m|ixx|h|hh|hpp|hxx|h\+\+|H|HPP|inl|ipp|tcc|tpp|txx|rs|s|S|sx)$'
  require_serial: true
