"""Tests of the specs, run on a database in memory."""
