"""One module for each kind of error. None needs labels or a model, and each favours precision."""
