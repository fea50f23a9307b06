load_from:
  - python_module:
      module_name: canovix_assets.definitions
      location_name: canovix
