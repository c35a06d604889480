"""The explorer and the stop button in a real JupyterLab: ``python -m tests.browser [folder]``."""
