- id: symbp-check
  name: symbp check
  description: Find wrong steps in backpropagation notes. Fails only when a step is refuted.
  entry: symbp check --fail-on refuted
  language: python
  files: (?i)\.(md|markdown|mdx|qmd|rmd|txt|tex|ipynb)$
  # symbp spreads the files over the cores itself, and ends with one count.
  require_serial: true
