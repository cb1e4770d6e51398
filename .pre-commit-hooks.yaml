- id: scaffold-check
  name: scaffold check
  description: Check the Argo CD and Flux manifests of the whole repository
  entry: scaffold check
  language: rust
  pass_filenames: false
  always_run: true
- id: scaffold-check-system
  name: scaffold check
  description: The same, with the scaffold that is on PATH
  entry: scaffold check
  language: system
  pass_filenames: false
  always_run: true
