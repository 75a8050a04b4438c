"""Tasks that look for faults, silence, hotspots and drift."""

from airwatch.steps import detect
from tasks.settings import repeatable_task

detect_events = repeatable_task(detect.detect_events)
detect_drift = repeatable_task(detect.detect_drift)
