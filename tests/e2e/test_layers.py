"""Dependencies run one way: in every folder, its modules and subfolders can be put in an order in
which each uses only those before it.

A module is x.c with x.h. It uses what it includes or imports, and whatever defines a symbol that
its object file needs, so a header that several files implement hides nothing. A subfolder counts
as one entry of its parent. It may therefore build on one of the parent's modules, such as an
interface, and be used by another, such as the table of that interface's drivers.
"""

import graphlib
import json
import os
import re
import shlex
import subprocess
from collections import defaultdict
from pathlib import Path

from support.project import BUILD, ROOT

FOLDERS = ("base", "include", "engine", "tasks", "web")
SHARED_HEADERS = Path("include/nightjar")


def module_of(file):
    """The shared headers are base's public ones: it is where they are implemented."""
    folder = Path("base") if file.parent == SHARED_HEADERS else file.parent
    return (*(f"{name}/" for name in folder.parts), file.stem)


def source_files(*suffixes):
    return [
        file.relative_to(ROOT)
        for folder in FOLDERS
        for file in sorted((ROOT / folder).rglob("*"))
        if file.suffix in suffixes and "node_modules" not in file.parts
    ]


def includes():
    for file in source_files(".c", ".h"):
        for name in re.findall(r'^#include "(.+)"', (ROOT / file).read_text(), re.M):
            places = (file.parent / name, Path(name), Path("include", name))
            header = next(place for place in places if (ROOT / place).exists())
            yield file, header, "includes"


def imports():
    for file in source_files(".js"):
        text = (ROOT / file).read_text()
        for name in re.findall(r'(?:from |import[ (])"(\.[^"]+)"', text):
            yield file, Path(os.path.normpath(file.parent / name)), "imports"


def object_files():
    """The source of each of the build's object files."""
    sources = {ROOT / file: file for file in source_files(".c")}
    objects = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        if source := sources.get(Path(entry["file"]).resolve()):
            objects[str(Path(entry["directory"], words[words.index("-o") + 1]))] = source
    assert set(objects.values()) == set(sources.values()), "the build is of other sources"
    return objects


def symbol_uses():
    objects = object_files()
    command = ["nm", "--extern-only", "--portability", "--print-file-name", *objects]
    listing = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    definers = defaultdict(list)
    needs = []
    for name, symbol, kind in re.findall(r"^(.+): (\S+) (\w)", listing, re.M):
        if kind == "U":
            needs.append((objects[name], symbol))
        else:
            definers[symbol].append(objects[name])
    for file, symbol in needs:
        # The two programs may each have a symbol of one name.
        own = [other for other in definers[symbol] if other.parts[0] == file.parts[0]]
        for definer in own or definers[symbol]:
            yield file, definer, f"uses {symbol} of"


def links_between_neighbours(uses):
    """Each use, as a link between two entries of the deepest folder that holds both files."""
    links = defaultdict(dict)
    for user, used, how in uses:
        start, end = module_of(user), module_of(used)
        if start != end:
            depth = len(os.path.commonprefix([start, end])) + 1
            links["".join(start[:depth])].setdefault("".join(end[:depth]), f"{user} {how} {used}")
    return links


def find_circle(links):
    try:
        graphlib.TopologicalSorter(links).prepare()
    except graphlib.CycleError as error:
        return error.args[1][::-1]
    return None


def circles(uses):
    """Describes circles until none is left, with an example of each of their links."""
    links = links_between_neighbours(uses)
    while circle := find_circle(links):
        examples = [links[start].pop(end) for start, end in zip(circle, circle[1:])]
        yield "\n    ".join([" -> ".join(circle), *examples])


def test_no_modules_or_folders_depend_on_each_other_in_a_circle():
    found = list(circles([*includes(), *imports(), *symbol_uses()]))
    assert not found, "\n".join(["", *found])


def circles_among(*pairs):
    uses = [(Path(user), Path(used), "includes") for user, used in pairs]
    return [set(circle.splitlines()[0].split(" -> ")) for circle in circles(uses)]


def test_a_source_and_its_header_are_one_module():
    assert circles_among(("a/x.c", "a/x.h"), ("a/x.c", "a/y.h"), ("a/y.c", "a/x.h")) == [
        {"a/x", "a/y"}
    ]


def test_folders_can_form_a_circle_although_their_modules_do_not():
    assert circles_among(("a/w.c", "b/x.h"), ("b/y.c", "a/z.h")) == [{"a/", "b/"}]


def test_a_table_of_drivers_must_stand_apart_from_their_interface():
    driver = ("a/s3/s3.c", "a/store.h")
    assert circles_among(driver, ("a/table.c", "a/s3/s3.h")) == []
    assert circles_among(driver, ("a/store.c", "a/s3/s3.h")) == [{"a/store", "a/s3/"}]
