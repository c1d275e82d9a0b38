site_name: itemsense
site_description: Instructional sensitivity of test items, and DIF in multistage tests
theme:
  name: readthedocs
  highlightjs: false
hooks:
  - .ci/reference.py
validation:
  anchors: warn
nav:
  - index.md
  - Data:
      - files.md
      - saved-results.md
      - calibration.md
  - Multistage tests:
      - simulation.md
      - studies.md
  - From R:
      - migration-mstR.md
  - Reference:
      - commands.md
      - api.md
      - limits.md
  - Benchmarks:
      - benchmarks/calibration.md
      - benchmarks/reading.md
