"""From files with no config to drafted configs, loaded datasets, and a queue of what needs a person."""
