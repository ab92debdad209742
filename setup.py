"""Entry point for tools that still call setup.py. The package is described in pyproject.toml."""

from setuptools import setup

setup()
