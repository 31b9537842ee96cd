site_name: tfgnn_zoo
site_description: Graph neural networks for Keras 3 and TensorFlow
strict: true
use_directory_urls: false
hooks: [scripts/site_files.py]
watch: [README.md, tfgnn_zoo]

theme:
  name: readthedocs
  highlightjs: false  # It would be fetched from another site.

validation:
  omitted_files: warn
  absolute_links: warn
  anchors: warn

not_in_nav: |
  /models/
  /datasets/
  /examples/

markdown_extensions:
  - pymdownx.highlight: {noclasses: true}
  - pymdownx.superfences
  - toc: {permalink: true, toc_depth: 3}

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_section_style: list
            # Layers document the arguments that they pass on to their base class.
            docstring_options: {warn_unknown_params: false, warn_missing_types: false}
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_source: false

nav:
  - README.md
  - Start:
      - docs/install.md
      - docs/your-data.md
      - docs/migrating.md
      - docs/presets.md
  - Data:
      - docs/tables.md
      - docs/datasets.md
      - docs/preprocessing.md
  - Models:
      - docs/layers.md
      - docs/tasks.md
      - docs/evaluation.md
      - docs/training.md
      - docs/link-prediction.md
      - docs/reports.md
  - Scale:
      - docs/large-graphs.md
      - docs/distributed.md
      - docs/tf-gnn.md
      - docs/speed.md
  - Deployment:
      - docs/serving.md
      - docs/serving-signatures.md
  - Reference:
      - docs/cli.md
      - docs/limits.md
      - docs/api.md
      - docs/architecture.md
      - CONTRIBUTING.md
      - CHANGELOG.md
