"""Noticing what is new at the sources, for whatever schedules the loads."""
