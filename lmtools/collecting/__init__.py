"""Searching the web and fetching its pages."""
