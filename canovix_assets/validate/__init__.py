"""Row rules, keys, the gate and the quality report."""
