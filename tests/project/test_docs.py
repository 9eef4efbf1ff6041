"""The manual's examples run, its links lead somewhere, and its API page is the API."""

import ast
import importlib.util
import inspect
import pkgutil
import re
import runpy
from pathlib import Path

import pytest

import manual
import manual_settings
import rowtree as rt

API = (manual.ROOT / "docs/api.md").read_text()
OWNERS = {
    "rt": rt,
    "rt.Vocab": rt.Vocab,
    "ds": rt.Dataset,
    "iterator": rt.Iterator,
    "queue": rt.DeviceQueue,
    "array": rt.DeviceArray,
    "vocab": rt.Vocab,
    "audio": rt.audio,
    "transforms": rt.transforms,
    "text": rt.text,
    "vision": rt.vision,
}
# The owner, the name and the parameters, if any are shown, of each `owner.name(parameters)`.
ENTRIES = [
    entry.groups()
    for entry in re.finditer(r"`([\w.]+)\.(\w+)(?:\(([^`]*)\))?`", API)
    if entry[1] in OWNERS
]


def by_name(page):
    return page.name


@pytest.mark.filterwarnings("ignore:a bad row was skipped")
@pytest.mark.parametrize("page", manual.pages_with(None), ids=by_name)
def test_the_examples_run(page, here):
    names = manual_settings.set_up(page)
    for example in manual.examples_of(page):
        if not example.mark:
            example.run(names)


@pytest.mark.parametrize("page", manual.PAGES, ids=by_name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text())


def anchors_of(page):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def public_names(owner):
    return set(getattr(owner, "__all__", [name for name in dir(owner) if name[0] != "_"]))


@pytest.mark.parametrize("owner", list(dict.fromkeys(OWNERS.values())))
def test_the_api_page_has_just_the_public_names(owner):
    shown = {name for prefix, name, _ in ENTRIES if OWNERS[prefix] is owner}
    inherited = public_names(rt.Iterator) if owner is rt.DeviceQueue else set()
    assert shown | inherited == public_names(owner)


def test_the_api_page_has_the_true_parameters():
    first_cells = re.findall(r"(?m)^\| (.*?) \|", API.partition("\n## ")[0])
    shared = re.findall(r"`(\w+)", " ".join(first_cells))
    for prefix, name, text in ENTRIES:
        if text is not None:
            real = parameters_of(getattr(OWNERS[prefix], name), {"self", *shared})
            assert parameters_of(eval(f"lambda {text}: 0"), set()) == real, name


@pytest.mark.parametrize(
    ("page", "module"), [("text.md", rt.text), ("images.md", rt.vision), ("audio.md", rt.audio)]
)
def test_the_pages_of_transforms_have_the_true_parameters(page, module):
    text = (manual.ROOT / "docs" / page).read_text()
    for name in module.__all__:
        [shown] = re.findall(rf"(?m)^\| `{name}\(([^`]*)\)` \|", text)
        real = parameters_of(getattr(module, name), set())
        assert parameters_of(eval(f"lambda {shown}: 0"), set()) == real, name


def test_the_readme_lists_every_page():
    table = (manual.ROOT / "README.md").read_text().partition("## Manual")[2]
    assert [page.name for page in manual.DOCS if f"(docs/{page.name})" not in table] == []


def parameters_of(function, left_out):
    parameters = inspect.signature(function).parameters.values()
    return [(at.name, at.kind, at.default) for at in parameters if at.name not in left_out]


def test_each_other_module_has_a_page_with_its_names():
    """By their source, since they import libraries that may be missing."""
    others = {at.name for at in pkgutil.iter_modules(rt.__path__) if at.name[0] != "_"} - {*OWNERS}
    assert "torch" in others
    for module in others:
        assert f"[`rowtree.{module}`]({module}.md)" in API
        page = (manual.ROOT / f"docs/{module}.md").read_text()
        source = Path(importlib.util.find_spec(f"rowtree.{module}").origin).read_text()
        exported = ast.literal_eval(re.search(r"__all__ = (\[.*?\])", source, re.DOTALL)[1])
        assert [name for name in exported if not re.search(rf"\b{name}\b", page)] == []


def test_the_chart_shows_each_ratio_of_the_table():
    chart = runpy.run_path(str(manual.ROOT / "benchmarks/chart.py"))
    page = (manual.ROOT / "docs/benchmarks.md").read_text()
    table = page.partition("| Ratio |\n")[2].partition("\n\n")[0].splitlines()[1:]
    ratios = chart["ratios"](page)
    assert {name for _, name, _ in ratios} == {row.split()[1] for row in table}
    assert (manual.ROOT / "docs/speed.svg").read_text() == chart["draw"](ratios)
