"""The Python toolchain."""

from dispatch_core.toolchain import About

ABOUT = About(
    manifests=("pyproject.toml", "setup.cfg", "requirements.txt", "Pipfile", "tox.ini", "pytest.ini"),
    sources=(".py", ".pyi"),
    dependencies=(".venv", "venv", ".tox", ".nox", "*.egg-info"),
    dependency_markers=("pyvenv.cfg",),
    cache_variables={"UV_CACHE_DIR": "uv", "PIP_CACHE_DIR": "pip", "POETRY_CACHE_DIR": "poetry"},
    cache_files=("__pycache__", ".coverage", ".hypothesis"),
    never_recorded=("__pycache__",),
    interpreters=("python", "pypy"),
    wrappers=("uv", "poetry", "pdm", "pipenv"),
)
