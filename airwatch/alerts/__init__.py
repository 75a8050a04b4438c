"""Deciding what to tell whom, and delivering it."""
