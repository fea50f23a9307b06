load_from:
  - python_module: canovix_assets.definitions
