"""Stored records: one module for each file format, and modules for the records that formats contain.

A record's field names are the keys in users' files, so they change only with a new version and a migration. Records
have no defaults and contain no runtime class; `encode_*` and `decode_*` convert them field by field.
See docs/project-format.md.
"""
