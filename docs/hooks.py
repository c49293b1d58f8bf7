"""What MkDocs adds to the pages: the README as home page, the reference, and linked source."""

import importlib
import posixpath
import re
from pathlib import Path

from mkdocs.structure.files import File, InclusionLevel

ROOT = Path(__file__).parents[1]
LINK = re.compile(r'(\]\(|src=")(?!\w+:|#)([^)#"]+)')
REFERENCE = re.compile(r"^<!-- reference: (\S+) -->$", re.MULTILINE)


def public_names(path):
    """The dotted names in a module's `__all__`, or the one name that `module:Name` gives."""
    if ":" in path:
        return [path.replace(":", ".")]
    return [f"{path}.{name}" for name in importlib.import_module(path).__all__]


def on_files(files, config):
    files.append(File.generated(config, "index.md", abs_src_path=str(ROOT / "README.md")))
    for page in files.documentation_pages():
        for _, link in LINK.findall(page.content_string):
            target = _in_repository(page, link)
            if (ROOT / target).is_file() and _on_site(target).startswith("source/"):
                _add_listing(target, files, config)


def on_page_markdown(markdown, page, **_):
    def relink(match):
        target = _on_site(_in_repository(page.file, match[2]))
        return match[1] + posixpath.relpath(target, posixpath.dirname(page.file.src_uri) or ".")

    def entries(match):
        return "\n\n".join(f"::: {name}" for name in public_names(match[1]))

    if page.file.src_uri.startswith("source/"):
        return markdown
    return REFERENCE.sub(entries, LINK.sub(relink, markdown))


def _in_repository(page, link):
    folder = Path(page.abs_src_path).parent.relative_to(ROOT).as_posix()
    return posixpath.normpath(posixpath.join(folder, link))


def _on_site(path):
    if path == "README.md":
        return "index.md"
    return path.removeprefix("docs/") if path.startswith("docs/") else f"source/{path}.md"


def _add_listing(path, files, config):
    if files.get_file_from_path(_on_site(path)) is None:
        text = (ROOT / path).read_text(encoding="utf-8")
        content = f"# {path}\n\n````{Path(path).suffix[1:] or 'text'}\n{text}````\n"
        hidden = InclusionLevel.NOT_IN_NAV
        files.append(File.generated(config, _on_site(path), content=content, inclusion=hidden))
