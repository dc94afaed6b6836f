"""Which imports need a package, and whether the project declares it."""

import re
import sys
from collections.abc import Iterator
from pathlib import PurePosixPath

from dispatch_core.toolchain.language import Project
from dispatch_core.toolchain.tree import Node

# The project may run on another Python than dispatch does.
_OTHER_VERSIONS = """
    annotationlib compression aifc asynchat asyncore audioop binhex cgi cgitb chunk crypt distutils imghdr imp lib2to3
    mailcap msilib nis nntplib ossaudiodev pipes smtpd sndhdr spwd sunau telnetlib uu xdrlib test
    StringIO cStringIO cPickle ConfigParser Queue urllib2 urlparse httplib
"""
_ALWAYS_THERE = {*sys.stdlib_module_names, *_OTHER_VERSIONS.split(), "pytest", "setuptools", "pkg_resources", "pip"}
# A part of the package's name, where that and the module's name do not hold one another.
_PACKAGES = {
    "PIL": "pillow", "cv2": "opencv", "sklearn": "scikitlearn", "skimage": "scikitimage", "bs4": "beautifulsoup",
    "fitz": "pymupdf", "MySQLdb": "mysqlclient", "rest_framework": "djangorestframework", "bson": "mongo",
    "gridfs": "mongo", "mpl_toolkits": "matplotlib", "pylab": "matplotlib", "google": "protobuf", "gi": "gobject",
    "win32api": "pywin32", "win32com": "pywin32", "win32con": "pywin32", "pythoncom": "pywin32", "dns": "dnspython",
    "git": "gitpython", "jwt": "pyjwt", "zmq": "pyzmq", "usb": "pyusb", "wx": "wxpython", "Bio": "biopython",
    "corsheaders": "cors", "ruamel": "ruamel", "paho": "paho", "Xlib": "xlib",
}  # fmt: skip
_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "Pipfile")
_OTHER_LISTS = ("tox.ini", "noxfile.py", "environment.yml", "environment.yaml", "uv.lock", "poetry.lock", "pdm.lock")
_DECLARES = (b"[project]", b"dependencies", b"dependency-groups", b"install_requires", b"setup(", b"[packages]")


def imports(root: Node) -> Iterator[tuple[str, Node]]:
    for node in root.find("import_statement", "import_from_statement"):
        modules = node.parts if node.type == "import_statement" else [node["module_name"]]
        for module in modules:
            name = (module["name"] or module).text.partition(".")[0]
            if name and name not in _ALWAYS_THERE and not name.startswith("_"):
                yield name, node


def undeclared(names: set[str], path: str, project: Project) -> set[str]:
    paths = [PurePosixPath(other) for other in project.paths()]
    local = {part.partition(".")[0] for other in paths for part in other.parts}
    names = names - local
    if not names or b"# /// script" in project.read(path):
        return set()
    declared: set[str] = set()
    has_manifest = False
    for other in paths:
        is_list = "requirements" in str(other).lower() and other.suffix in (".txt", ".in")
        if is_list or other.name in _MANIFESTS + _OTHER_LISTS:
            content = project.read(str(other))
            is_above = PurePosixPath(path).is_relative_to(other.parent) or other.parent.name == "requirements"
            declares = is_list or (other.name in _MANIFESTS and any(mark in content for mark in _DECLARES))
            has_manifest |= is_above and declares
            # Any word counts: these files have many formats, and a doubt is no finding.
            declared.update(re.findall(r"[a-z0-9][a-z0-9_.-]*", content.decode(errors="replace").lower()))
    if not has_manifest:
        return set()
    packages = {_plain(word) for word in declared}
    return {name for name in names if not _is_among(name, packages)}


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))


def _is_among(module: str, packages: set[str]) -> bool:
    """Say whether a module may come from one of these packages, as `yaml` does from PyYAML."""
    name = _plain(module)
    family = _plain(module.partition("_")[0])  # `pydantic_core` comes with pydantic
    if name in packages or family in packages or name.removesuffix("s") in packages:
        return True
    parts = [part for part in (name, _PACKAGES.get(module, "")) if len(part) > 2]
    return any(part in package for part in parts for package in packages)
