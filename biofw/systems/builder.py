"""Builds a system from a line's syntax tree, checking names, parameters and the order of steps."""

import ast
import copy
from dataclasses import dataclass, replace

from biofw.components.registry import Registry
from biofw.components.traits import Step
from biofw.errors import InputError
from biofw.systems.syntax import Call, calls, read_line
from biofw.systems.system_tree import Branch, Chain, Fusion, System, branches

MAX_STEPS = 1000
MAX_NESTED_SYSTEMS = 16

WORDS = ("baselines", "channel", "sides", "sweep")
_NOTHING = Chain("")
_ORDER = ["preprocessor", "extractor", "projector", "matcher"]


@dataclass(frozen=True)
class _Unfinished:
    """A system as far as it has been read, while it has no matcher."""

    gallery: Chain = _NOTHING
    probe: Chain = _NOTHING
    projectors: tuple[Step, ...] = ()


class Builder:
    """Builds the systems of one run. A later line may use the name of an earlier one."""

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self._labels: dict[str, ast.expr] = {}
        self._sweeps: dict[str, ast.expr] = {}
        self._steps_read = 0

    def define(self, label: str, tree: ast.expr, *, swept: bool) -> None:
        """Let later lines use `label` for this system."""
        if label in self.names():
            raise InputError(f"The name {label} is taken. Choose another for your system.")
        self._labels[label] = tree
        if swept:
            self._sweeps[label] = tree

    def with_sweeps(self, tree: ast.expr) -> ast.expr:
        """Return a line with each name of a sweep written out, so that the line is swept too."""
        names = [node for node in ast.walk(tree) if isinstance(node, ast.Name) and node.id in self._sweeps]
        return copy.deepcopy(tree, {id(node): self._sweeps[node.id] for node in names}) if names else tree

    def system(self, tree: ast.expr) -> System:
        """Return the system that a line describes, or raise `InputError` if it is not a whole one."""
        self._steps_read = 0
        return self._finished(_Unfinished(), tree, 0)

    def chain(self, tree: ast.expr) -> Chain:
        """Return the steps of a line that has only preprocessors and extractors."""
        built = self._read(_Unfinished(), tree, 0)
        if not isinstance(built, _Unfinished) or built.projectors or built.gallery != built.probe:
            raise InputError(f"Only preprocessors and extractors may stand in {ast.unparse(tree)!r}.")
        return _named(built.probe)

    def chains(self, tree: ast.expr) -> list[Chain]:
        """Return what each side of each branch does to one sample. The line need not have a matcher."""
        built = self._read(_Unfinished(), tree, 0)
        if isinstance(built, _Unfinished):
            return [_named(built.probe), _named(built.gallery)]
        return [side for branch in branches(built) for side in (branch.probe, branch.gallery)]

    def routes(self, tree: ast.expr) -> list[tuple[str, tuple[Step, ...]]]:
        """Return the channel and all the steps of each side of each branch, with or without a matcher."""
        built = self._read(_Unfinished(), tree, 0)
        ends = [built] if isinstance(built, _Unfinished) else branches(built)
        return [
            (
                _named(side).channel,
                (*side.steps, *end.projectors, *([end.matcher] if isinstance(end, Branch) else [])),
            )
            for end in ends
            for side in (end.probe, end.gallery)
        ]

    def names(self) -> list[str]:
        """Return every name that may stand in a line."""
        return [*self.registry.components, *self.registry.entries["system"], *self._labels, *WORDS]

    def _matchers(self) -> str:
        return f"The matchers are {', '.join(self.registry.of_kind('matcher'))}. "

    def _finished(self, start: _Unfinished, tree: ast.expr, depth: int) -> System:
        built = self._read(start, tree, depth)
        if isinstance(built, _Unfinished):
            line = ast.unparse(tree)
            raise InputError(
                f'The system {line!r} has no matcher. End it with one, as in "{line} | l1". '
                + self._matchers().strip()
            )
        return built

    def _read(self, state: _Unfinished | System, tree: ast.expr, depth: int) -> _Unfinished | System:
        if depth > MAX_NESTED_SYSTEMS:
            raise InputError(f"Systems may nest in one another at most {MAX_NESTED_SYSTEMS} deep.")
        for call in calls(tree):
            self._steps_read += 1
            if self._steps_read > MAX_STEPS:
                raise InputError(f"A system may have at most {MAX_STEPS} steps.")
            state = self._apply(state, call, depth)
        return state

    def _apply(self, state: _Unfinished | System, call: Call, depth: int) -> _Unfinished | System:
        if (tree := self._definition(call)) is not None:
            return self._read(state, tree, depth + 1)
        entry = self.registry.components.get(call.name)
        if entry is None and call.name not in ("channel", "sides"):
            if call.name in self.names():
                raise InputError(f"{call.name} cannot stand inside a system here.")
            raise self.registry.unknown(call.name, self.names(), self._matchers())
        if entry and entry.kind == "fuser":
            return self._fuse(state, call, depth)
        if not isinstance(state, _Unfinished):
            last = state.matcher if isinstance(state, Branch) else state.fuser
            raise InputError(f"{call.name} cannot follow the {last.kind} {last.name}, which ends a system.")
        if call.name == "channel":
            return _choose_channel(state, call)
        if call.name == "sides":
            return self._split(state, call, depth)
        return _append(state, self.registry.build(call.name, call.values(), call.keyword_values()))

    def _definition(self, call: Call) -> ast.expr | None:
        tree = self._labels.get(call.name)
        if call.name in self.registry.entries["system"]:
            tree = read_line(self.registry.get(call.name, "system").system).tree
        if tree is not None and (entry := self.registry.components.get(call.name)):
            self.registry.forget(call.name)
            raise InputError(
                f"{call.name} is both a named system and the {entry.kind} of {entry.package}. "
                f"Rename the {entry.kind}."
            )
        if tree is not None and (call.args or call.kwargs):
            raise InputError(
                f"{call.name} is a named system, and takes no parameters. Change its line instead: "
                f"{ast.unparse(tree)}"
            )
        return tree

    def _fuse(self, state: _Unfinished | System, call: Call, depth: int) -> Fusion:
        if isinstance(state, _Unfinished) != bool(call.args):
            raise InputError(f"The fuser {call.name} takes whole systems, as in {call.name}(lbp_hist, dct).")
        fuser = self.registry.build(call.name, [], call.keyword_values())
        if not isinstance(state, _Unfinished):
            return Fusion(fuser, (state,))
        return Fusion(fuser, tuple(self._finished(state, part, depth + 1) for part in call.args))

    def _split(self, state: _Unfinished, call: Call, depth: int) -> _Unfinished:
        if call.args or not call.kwargs or not call.kwargs.keys() <= {"gallery", "probe"}:
            raise InputError('Write sides as in sides(gallery=channel("range"), probe=channel("image")).')
        for name, tree in call.kwargs.items():
            side = getattr(state, name)
            built = self._read(_Unfinished(side, side, state.projectors), tree, depth + 1)
            if not isinstance(built, _Unfinished) or built.projectors != state.projectors:
                raise InputError("Projectors and the matcher serve both sides: put them after sides(...).")
            state = replace(state, **{name: getattr(built, name)})
        return state


def _choose_channel(state: _Unfinished, call: Call) -> _Unfinished:
    match call.values(), call.kwargs:
        case [str(name)], {} if not call.kwargs:
            if state != _Unfinished():
                raise InputError(f'channel("{name}") must come first on its side, before any other step.')
            return _Unfinished(Chain(name), Chain(name))
    raise InputError('channel takes the name of one column, as in channel("range").')


def _append(state: _Unfinished, step: Step) -> _Unfinished | Branch:
    for earlier in (*state.projectors, *state.gallery.steps, *state.probe.steps):
        if _ORDER.index(earlier.kind) > _ORDER.index(step.kind):
            raise InputError(
                f"The {step.kind} {step.name} cannot follow the {earlier.kind} {earlier.name}. "
                "The order is: preprocessors, extractors, projectors, one matcher."
            )
    if step.kind == "matcher":
        return Branch(_named(state.gallery), _named(state.probe), state.projectors, step)
    if step.kind == "projector":
        return replace(state, projectors=(*state.projectors, step))
    gallery, probe = (replace(side, steps=(*side.steps, step)) for side in (state.gallery, state.probe))
    return _Unfinished(gallery, probe)


def _named(side: Chain) -> Chain:
    return replace(side, channel=side.channel or "image")
