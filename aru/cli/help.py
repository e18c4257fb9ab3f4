"""The help pages, in plain text. Typer's own show Python's types and ranges such as `1<=x<=9`."""

import inspect
import shutil
import textwrap
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import EnumType
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

from typer.core import TyperArgument, TyperCommand, TyperGroup, TyperOption

# In the order of a season's work. A new command needs a line here.
EXAMPLES_BY_TASK = {
    "Find birds, and use what was found": {
        "detect": [
            "aru-detect --demo --out demo",
            "aru-detect /media/card --out birds --format raven",
            "aru-detect --mic --duration 3600 --out live",
        ],
        "report": ["aru report birds"],
        "audit": ["aru audit birds --clips 200", "aru audit birds --marks marks.csv"],
        "activity": ["aru activity birds --by day --out activity.csv"],
        "species": ["aru species birds birdnet-results"],
    },
    "Make and judge models": {
        "train": ["aru train marks.csv --from cnn --out marsh.aru"],
        "enroll": [
            "aru enroll pond.wav pond.txt --out mallard.aru",
            "aru enroll aru-marks.csv --from mallard.aru --out mallard-2.aru",
        ],
        "evaluate": ["aru evaluate labelled --model cnn --model marsh.aru"],
        "fewshot": ["aru fewshot tasks --out predictions.csv"],
    },
    "Put aru on a recorder": {
        "plan": ["aru plan birds --card 128GB --battery 74Wh"],
        "deploy": ["aru deploy --config recorder.toml --card /Volumes/bootfs"],
        "doctor": ["aru doctor --config recorder.toml"],
        "export": ["aru export --model cnn-micro --target cortex-m4 --out firmware"],
        "bench": ["aru bench --model cnn-micro"],
    },
}
EXAMPLES = {name: lines for commands in EXAMPLES_BY_TASK.values() for name, lines in commands.items()}
FIRST_STEPS = ["aru detect /media/card --out birds", "aru report birds", "aru detect --help"]

MODELS = {
    "cnn": "This neural network is the default, and the one to start with.",
    "cnn-micro": "This smaller network suits recorders with little memory and power.",
    "forest": "This random forest follows a published method. It keeps more sound with no birds.",
}


Parameter = TyperArgument | TyperOption
HelpRow = tuple[str, str]

# An option whose value is shown so takes a shipped model.
_MODEL_VALUE = "NAME|FILE"
_MAX_WIDTH, _MIN_WIDTH, _MAX_TERM_WIDTH = 100, 60, 24
_ABOUT = [("-h, --help", "Show this help."), ("--version", "Show which version of aru this is.")]
_MODELS_TITLE = "Models that come with aru"


def group_page(group: TyperGroup) -> str:
    sections = {
        task: [(name, _paragraphs(group.commands[name].help)[0]) for name in names if name in group.commands]
        for task, names in EXAMPLES_BY_TASK.items()
    }
    sections |= {_MODELS_TITLE: list(MODELS.items()), "Help": _ABOUT}
    return _page("aru COMMAND [OPTIONS]", group.help, sections, FIRST_STEPS)


def command_page(command: TyperCommand, program: str) -> str:
    parameters = [param for param in command.params if isinstance(param, Parameter) and not param.hidden]
    sections: dict[str, list[HelpRow]] = defaultdict(list)
    for parameter in sorted(parameters, key=lambda parameter: isinstance(parameter, TyperOption)):
        title = parameter.rich_help_panel or ("Options" if isinstance(parameter, TyperOption) else "Inputs")
        sections[title].append((_term(parameter), " ".join(_sentences(command, parameter))))
    if any(parameter.metavar == _MODEL_VALUE for parameter in parameters):
        sections[_MODELS_TITLE] = list(MODELS.items())
    sections["Help"] = _ABOUT
    arguments = [
        _term(parameter) if parameter.required else f"[{_term(parameter)}]"
        for parameter in parameters
        if isinstance(parameter, TyperArgument)
    ]
    required = [
        _term(parameter)
        for parameter in parameters
        if isinstance(parameter, TyperOption) and parameter.required
    ]
    usage = " ".join([program, *arguments, *required, "[OPTIONS]"])
    return _page(usage, command.help, sections, EXAMPLES[str(command.name)])


def accepted_values(command: TyperCommand, parameter: Parameter) -> str | None:
    """What may be given, in words that follow "Give". Any text or path may be, if there are none."""
    kind, option = _declared(command, parameter)
    if choices := _choices(kind):
        *others, last = choices
        return f"{', '.join(others)} or {last}" if others else last
    if not (number := {int: "a whole number", float: "a number"}.get(kind)):
        return None
    limits = (
        f" {word} {limit}"
        for word, limit in (("from", option.min), ("up to", option.max))
        if limit is not None
    )
    return number + "".join(limits)


def _declared(command: TyperCommand, parameter: Parameter) -> tuple[Any, Any]:
    """The type of one of a parameter's values, and its `Option`, from the function's signature."""
    assert command.callback
    kind, option = get_args(
        get_type_hints(inspect.unwrap(command.callback), include_extras=True)[parameter.name]
    )
    while get_origin(kind) in (list, Union, UnionType):
        kind = get_args(kind)[0]
    return kind, option


def _choices(kind: Any) -> list[str]:
    return list(map(str, kind if isinstance(kind, EnumType) else get_args(kind)))


def _term(parameter: Parameter) -> str:
    if isinstance(parameter, TyperArgument):
        return (parameter.metavar or parameter.name.upper()).strip("[].") + "..." * (parameter.nargs != 1)
    if parameter.is_flag:
        return parameter.opts[0]
    return f"{parameter.opts[0]} {parameter.metavar or 'NAME'}"


def _sentences(command: TyperCommand, parameter: Parameter) -> Iterator[str]:
    yield parameter.help or ""
    if not parameter.metavar and _choices(_declared(command, parameter)[0]):
        yield f"Give {accepted_values(command, parameter)}."
    if isinstance(parameter.show_default, str):
        yield f"The default is {parameter.show_default}."
    elif parameter.default is not None and parameter.default is not False:
        yield f"The default is {parameter.default}."


def _page(usage: str, about: str | None, sections: dict[str, list[HelpRow]], examples: list[str]) -> str:
    width = max(_MIN_WIDTH, min(shutil.get_terminal_size().columns - 1, _MAX_WIDTH))
    terms = [term for rows in sections.values() for term, _ in rows]
    margin = 4 + max(len(term) for term in terms if len(term) <= _MAX_TERM_WIDTH)
    parts = [f"Usage: {usage}", *(_fill(paragraph, width) for paragraph in _paragraphs(about))]
    parts += ["\n".join([f"{title}:", *_table(rows, margin, width)]) for title, rows in sections.items()]
    # Examples are never wrapped, so that they can be copied.
    parts.append("\n  ".join(["Examples:" if len(examples) > 1 else "Example:", *examples]))
    return "\n\n".join(parts)


def _table(rows: Iterable[HelpRow], margin: int, width: int) -> Iterator[str]:
    for term, text in rows:
        start = f"  {term}  ".ljust(margin)
        if len(start) > margin:
            yield start.rstrip()
            start = " " * margin
        yield _fill(text, width, start)


def _fill(text: str, width: int, start: str = "") -> str:
    return textwrap.fill(
        text,
        width,
        initial_indent=start,
        subsequent_indent=" " * len(start),
        break_long_words=False,
        break_on_hyphens=False,
    )


def _paragraphs(docstring: str | None) -> list[str]:
    return [" ".join(paragraph.split()) for paragraph in inspect.cleandoc(docstring or "").split("\n\n")]
