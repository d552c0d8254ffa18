"""A pytest plugin that turns the libraries' own deprecation warnings into errors.

pytest imports each class that a filter names. In pyproject.toml, these filters would import NumPy before conftest.py
has set the BLAS thread count.
"""

# These derive from neither DeprecationWarning nor FutureWarning.
WARNING_CLASSES = (
    "numpy.exceptions.VisibleDeprecationWarning",
    "pyvista.core.errors.PyVistaDeprecationWarning",
    "pyvista.core.errors.PyVistaFutureWarning",
)


def pytest_sessionstart(session):
    for class_name in WARNING_CLASSES:
        session.config.addinivalue_line("filterwarnings", f"error::{class_name}")
