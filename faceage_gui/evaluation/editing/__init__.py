"""Accuracy of the editing controls, and of profile angles against scans."""
