"""The Python toolchain."""

from dispatch_core.toolchain import About

ABOUT = About(
    manifests=("pyproject.toml", "setup.cfg", "requirements.txt", "Pipfile", "tox.ini", "pytest.ini"),
    sources=(".py", ".pyi"),
    compiled_from=(".c", ".cc", ".cpp", ".cxx", ".h", ".hpp", ".pyx", ".pxd", ".pxi", ".rs", ".f", ".f90", ".cu"),
    dependencies=("/.venv", "/venv", "/.tox", "/.nox", ".egg-info"),
    dependency_markers=("pyvenv.cfg",),
    output_variables=("UV_PROJECT_ENVIRONMENT", "TOX_WORK_DIR", "PYTHONPYCACHEPREFIX", "MYPY_CACHE_DIR"),
    path_manifests=("requirements*.txt", "requirements*.in", "setup.py"),
    package_files=(".whl",),
    cache_variables={"UV_CACHE_DIR": "uv", "PIP_CACHE_DIR": "pip", "POETRY_CACHE_DIR": "poetry"},
    workspace_variables={
        # What these install is then writable, and goes when the workspace does.
        "POETRY_VIRTUALENVS_IN_PROJECT": "true",
        "PIPENV_VENV_IN_PROJECT": "1",
        "HATCH_DATA_DIR": "{temporary}/hatch",
    },
    build_folders=("htmlcov", ".eggs"),
    cache_files=("__pycache__", ".coverage", ".hypothesis"),
    never_recorded=("__pycache__",),
    interpreters=("python", "pypy"),
    wrappers=("uv run", "poetry run", "pdm run", "pipenv run", "hatch run", "coverage run"),
    installs=(
        "$PYENV_ROOT", "~/.pyenv", "~/.python-version", "$UV_PYTHON_INSTALL_DIR", "$XDG_DATA_HOME/uv/python",
        "~/.local/share/uv/python", "$VIRTUAL_ENV", "$CONDA_PREFIX", "$PYTHONHOME", "$PYTHONPATH",
        "$PYTHONUSERBASE/lib", "~/.local/lib", "~/Library/Python",
    ),
    install_settings=(".condarc", ".mambarc", "pip.conf"),
)  # fmt: skip
