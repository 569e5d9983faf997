- id: leakguard
  name: leakguard
  description: Find data leakage and misleading evaluation in scripts and notebooks.
  entry: leakguard check --force-exclude
  language: python
  types_or: [python, jupyter, yaml, toml, json, sql]
  require_serial: true
  minimum_pre_commit_version: "2.9.2"
