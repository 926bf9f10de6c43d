"""An operator who removes the causes that the manual names, and then types what is offered."""

import re
import shlex

from model.oracle import Violation, require

MOST_OFFERS = 3  # And one more for each night, since each may have to be loaded first.
SETTINGS_THAT_REMOVE = {
    "new column": ("new_columns", "add"),
    "repeated file": ("repeated", "skip"),
    "repeated key": ("dedupe", "set"),
}


def remove_obstacles(world, night, is_full):
    while found := world.obstacles(night, is_full):
        obstacle, column = found[0]
        if obstacle == "missing column":
            world.edit_target(f"ALTER TABLE t DROP COLUMN {column}")
        else:
            key, value = SETTINGS_THAT_REMOVE[obstacle]
            world.transcript.append(f"  set {key} {value}")
            world.configure(world.settings.having(key, value))


def offer(report):
    causes = [task["error" if task["state"] == "failed" else "reason"] for task in report["tasks"]]
    quoted = re.findall(r"`(nightjar [^`]*)`", " ".join(filter(None, causes)))
    offers = quoted + [failure["retry"] for failure in report["failures"]] + [report["resume"]]
    require(offers[0], "a stopped table offers no command")
    return offers[0]


def type_offer(world, night, line):
    for command in line.split("; "):
        words = shlex.split(command)[1:]
        named = world.night_of(words[words.index("--date") + 1]) if "--date" in words else None
        if named:
            remove_obstacles(world, named, "--full" in words)
        world.type(*words)
        if named and named < night:
            lead_out(world, named)


def lead_out(world, night):
    for _ in range(MOST_OFFERS + len(world.nights)):
        if not world.has_stopped(night):
            return
        report = world.runs[night].report
        type_offer(world, night, offer(report))
        if world.runs[night].report is report:  # The offer was for an earlier night.
            type_offer(world, night, f"nightjar retry night --date {night.run}")
    if world.has_stopped(night):
        raise Violation("the offered commands do not lead out")
