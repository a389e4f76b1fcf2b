site_name: bayesdial
site_description: Bayesian networks for event sequences in continuous time and for tables with angles
# Pages link to files, so that the built manual also opens from a folder.
use_directory_urls: false

nav:
  - Start: index.md
  - Tutorials:
      - Event sequences: sequences.md
      - Forecasts: forecasts.md
      - Following drift: drift.md
      - Types of sequence: types.md
      - Tables with angles: angles.md
      - Clusters to trust: clusters.md
      - Kinds of column: kinds.md
      - Regimes in time: regimes.md
      - Spine meshes: meshes.md
  - Guides:
      - Reading your data: your-data.md
      - Choosing a learner: learners.md
      - Strange sequences: anomalies.md
      - Live data: live-data.md
      - Visits and covariates: visits.md
      - Plots and reports: plots-and-reports.md
      - Large data: large-data.md
      - Moving from the Java tool: from-java.md
  - Methods and results:
      - Methods for sequences: sequence-methods.md
      - Methods for angles: angle-methods.md
      - Reproducing the papers: reproduction.md
      - Performance: performance.md
  - Reference:
      - Python API: api.md
      - Commands: commands.md
      - The model file: model-file.md
      - Limits: limits.md
  - Architecture: architecture.md

theme:
  name: readthedocs
  highlightjs: false
extra_css: [manual.css]

markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            merge_init_into_class: true
            inherited_members: true
            filters:
              - "!^_"
              # The package calls these itself; they are not promised to users.
              - "!^(adopt|check|features_named|from_dict|kind|learn|load|parts|read_with|rescaled|shrinks|to_dict)$"
            docstring_options:
              warn_missing_types: false

hooks:
  - scripts/manual_reference.py

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
