"""Telling a person when something needs them: once, and again when it is over."""
