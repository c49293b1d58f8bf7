site_name: crib-env
theme:
  name: readthedocs
use_directory_urls: false # So that the built site also opens from a folder.
strict: true
validation:
  absolute_links: warn
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
exclude_docs: |
  *.py
  __pycache__/
hooks:
  - docs/hooks.py
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [., agents, training]
          options:
            preload_modules: [crib_env]
            show_root_heading: true
            show_source: false
            show_bases: false
            show_if_no_docstring: true
            inherited_members: true
            merge_init_into_class: true
            members_order: source
            filters: ["!^_"]
            docstring_options:
              warn_missing_types: false

nav:
  - Home: index.md
  - Learning:
      - tutorial.md
      - glossary.md
      - rules.md
      - browser.md
      - playing.md
  - Guides:
      - stable-baselines3.md
      - training.md
      - other-libraries.md
      - agents.md
      - programs.md
      - tournaments.md
      - analysis.md
      - research.md
      - protocol.md
  - Reference:
      - environments.md
      - game.md
      - experts.md
      - formats.md
      - benchmarks.md
  - API reference:
      - reference/crib_env.md
      - reference/crib_agents.md
      - reference/crib_training.md
  - Development:
      - contributing.md
      - architecture.md
