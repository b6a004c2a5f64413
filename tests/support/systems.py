"""Random rule systems as text, with a brute-force evaluator of their own."""

import itertools
import operator
import random
from dataclasses import dataclass
from datetime import date
from functools import cached_property

OPS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}


@dataclass(frozen=True)
class Type:
    declaration: str
    constants: tuple
    samples: tuple
    """One value from each stretch that the constants can tell apart."""
    ordered: bool = True


DAYS = tuple(date(2027, 1, day) for day in range(1, 6))
BIG = 2**53
TYPES = (
    Type("real", (1, 2, 3.5), (0, 1, 1.5, 2, 3, 3.5, 4)),
    Type("real in [1, 3.5)", (1, 2, 3.5), (1, 1.5, 2, 3)),
    Type("integer", (1, 2, 4), (0, 1, 2, 3, 4, 5)),
    Type("integer in [0, 1] or in [3, 4]", (0, 1, 2, 3), (0, 1, 3, 4)),
    Type("integer", (BIG, BIG + 1), (BIG - 1, BIG, BIG + 1, BIG + 2)),
    Type("date", (DAYS[1], DAYS[2]), DAYS[:4]),
    Type("boolean", (True, False), (True, False), False),
    Type(
        'one of red, green, "dark blue", pink', *[("red", "green", "dark blue", "pink")] * 2, False
    ),
    Type("one of 5, 1, 3", (1, 3, 5), (1, 3, 5)),
    Type("text", ("a", "b", "other"), ("a", "b", "other", "zz"), False),
    Type("real", (0, 1, 2), (0, 1, 2, 7), False),
)


def spelled(value):
    if isinstance(value, bool):
        return str(value).lower()
    return f'"{value}"' if isinstance(value, str) else str(value)


def text_of(node):
    match node:
        case ("test", name, op, constant):
            return f"{name} {op} {spelled(constant)}"
        case ("in", name, constants):
            return f"{name} in {{{', '.join(map(spelled, constants))}}}"
        case ("missing", name):
            return f"{name} is missing"
        case ("not", part):
            return f"not ({text_of(part)})"
        case (word, parts):
            inner = [f"({text_of(p)})" if p[0] in ("and", "or") else text_of(p) for p in parts]
            return f" {word} ".join(inner) or "true"


def truth(node, values):
    """True, False, or None where a missing value leaves it open."""
    match node:
        case ("test", name, op, constant):
            return None if values[name] is None else OPS[op](values[name], constant)
        case ("in", name, constants):
            return None if values[name] is None else values[name] in constants
        case ("missing", name):
            return values[name] is None
        case ("not", part):
            inner = truth(part, values)
            return None if inner is None else not inner
        case (word, parts):
            found = [truth(part, values) for part in parts]
            settling = word == "or"
            return settling if settling in found else None if None in found else not settling


@dataclass(frozen=True)
class System:
    types: dict
    rules: tuple
    """Pairs of a condition tree and a decision."""
    policy: str = "unique"
    default: str | None = None
    has_else: bool = False
    priority = ("c", "a", "b")

    @cached_property
    def text(self):
        order = " " + ", ".join(self.priority) if self.policy == "priority" else ""
        lines = [f"policy {self.policy}{order}"]
        lines += [f"feature {name}: {kind.declaration}" for name, kind in self.types.items()]
        lines += [f"{text_of(guard)} -> {decision}" for guard, decision in self.rules]
        if self.default:
            lines.append(f"{'else ->' if self.has_else else 'default'} {self.default}")
        return "\n".join(lines)

    def inputs(self, missing=True):
        columns = [kind.samples + (None,) * missing for kind in self.types.values()]
        return [dict(zip(self.types, row, strict=True)) for row in itertools.product(*columns)]

    def filled(self, values):
        return {name: kind.samples[0] for name, kind in self.types.items()} | values

    def decision(self, name):
        return self.rules[int(name[1:]) - 1][1]

    def matching(self, values):
        return [f"r{k}" for k, (g, _) in enumerate(self.rules, 1) if truth(g, values) is True]

    def enabled(self, values):
        matching = self.matching(values)
        if self.policy == "any":
            return sorted(
                {self.decision(n): n for n in matching[::-1]}.values(), key=matching.index
            )
        if self.policy == "priority":
            matching.sort(key=lambda name: self.priority.index(self.decision(name)))
        return matching if self.policy == "unique" else matching[:1]

    def answer(self, values):
        enabled = self.enabled(values)
        return self.default if not enabled else None if enabled[1:] else self.decision(enabled[0])

    def outcome(self, values):
        enabled = self.enabled(values)
        kind = "conflict" if enabled[1:] else "decided" if enabled or self.has_else else "gap"
        return kind, self.answer(values)


def random_test(rng, types, routes):
    name = rng.choice(list(types))
    kind = types[name]
    if rng.random() < 0.2:
        test = ("in", name, tuple(rng.sample(kind.constants, 2)))
    else:
        test = (
            "test",
            name,
            rng.choice(list(OPS) if kind.ordered else ["=", "!="]),
            rng.choice(kind.constants),
        )
    if rng.random() < routes:
        return rng.choice([("missing", name), ("or", (test, ("missing", name)))])
    return test


def random_guard(rng, types, depth, routes):
    if depth == 0 or rng.random() < 0.25:
        return random_test(rng, types, routes)
    word = rng.choice(["and", "and", "or", "not"]) if depth > 1 or rng.random() < 0.3 else "and"
    if word == "not":
        return word, random_guard(rng, types, depth - 1, routes)
    return word, tuple(
        random_guard(rng, types, depth - 1, routes) for _ in range(rng.randint(2, 3))
    )


def random_partition(rng, types, size, routes):
    paths = [()]
    while len(paths) < size:
        path, test = paths.pop(rng.randrange(len(paths))), random_test(rng, types, routes)
        paths += [(*path, test), (*path, ("not", test))]
    rng.shuffle(paths)
    return [("and", path) for path in paths]


def random_system(seed, types=None):
    rng = random.Random(seed)
    types = types or {name: rng.choice(TYPES) for name in "xyz"[: rng.randint(1, 3)]}
    routes, size = rng.choice([0, 0, 0.25]), rng.randint(1, 8)
    if rng.random() < 0.45:
        guards = random_partition(rng, types, size, routes)
        guards += [random_guard(rng, types, 2, routes) for _ in range(rng.choice([0, 0, 1]))]
        guards = guards[rng.choice([0, 0, 1]) :] or guards
    else:
        guards = [random_guard(rng, types, rng.randint(1, 3), routes) for _ in range(size)]
    default = rng.choice([None, "a", "d"])
    return System(
        types,
        tuple((guard, rng.choice("abc")) for guard in guards),
        rng.choice(["unique", "unique", "any", "first", "priority"]),
        default,
        default is not None and rng.random() < 0.4,
    )
