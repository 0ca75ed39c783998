"""The feature cache: what names an entry, and how entries are stored."""
