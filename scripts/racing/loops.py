"""The plain loops: ask for one function, splice it in, run the check, and resample until it passes."""

import re
import textwrap
from collections.abc import Callable
from contextlib import suppress
from itertools import count

import httpx

from runner.core.errors import Interrupted
from runner.core.languages.grammars import grammar_for, rows
from runner.core.languages.outline import definitions, symbols
from runner.core.languages.syntax import syntax_error
from scripts.racing.heat import Ending, Heat
from scripts.racing.targets import Finder, Target, two_lines

SAMPLES_IN_A_ROW = 2  # for one function, on its cached prompt
LEAST_REPLY_TOKENS = 400


def loop_a(heat: Heat) -> list[Ending]:
    return _loop(heat, _whole_function, "Reply with only the corrected function.")


def loop_b(heat: Heat) -> list[Ending]:
    return _loop(heat, _signature_and_docstring, "Write this function. Reply with only the complete function.")


def _loop(heat: Heat, show: Callable[[Target], str], instruction: str) -> list[Ending]:
    with suppress(Interrupted), httpx.Client(base_url=heat.url, trust_env=False, timeout=None) as client:
        failure = heat.failure(heat.base)
        targets = Finder(heat, failure).targets()
        seen = {heat.base}
        for sample in count():
            if not targets or heat.clock.over.is_set():
                break
            cycle, position = divmod(sample, SAMPLES_IN_A_ROW * len(targets))
            target = targets[position // SAMPLES_IN_A_ROW]
            language = "python" if target.path.endswith(".py") else "javascript"
            parts = (heat.bench.spec.goal, f"```{language}\n{show(target)}\n```", two_lines(failure), instruction)
            temperature = 0.9 if cycle else 0.8 if position % SAMPLES_IN_A_ROW else 0.2
            reply = _ask(client, heat, "\n\n".join(filter(None, parts)), target, temperature, sample)
            if (data := spliced(target, reply)) is None:
                continue
            tree = heat.bench.shadow.with_files(heat.base, {target.path: data})
            if tree not in seen and heat.failure(tree) is None:
                return [heat.end(tree, claimed=True)]
            seen.add(tree)
    return [heat.end(heat.base, claimed=False)]


def _ask(client: httpx.Client, heat: Heat, prompt: str, target: Target, temperature: float, seed: int) -> str:
    longest = max(LEAST_REPLY_TOKENS, len(_whole_function(target)) // 2)
    # Stopping at the closing fence saves the explanation that would follow it.
    options = {"temperature": temperature, "seed": seed, "num_predict": longest, "stop": ["\n```\n"]}
    request = {"model": heat.model.name, "messages": [{"role": "user", "content": prompt}], "options": options}
    no_thinking = {"think": False} if heat.model.thinking else {}
    try:
        response = client.post("/api/chat", json=request | no_thinking | {"stream": False})
        return str(response.raise_for_status().json()["message"]["content"])
    except httpx.HTTPError:
        return ""


def _lines(target: Target) -> list[str]:
    return target.text.split("\n")[target.symbol.start - 1 : target.symbol.end]


def _whole_function(target: Target) -> str:
    return textwrap.dedent("\n".join(_lines(target)))


def _signature_and_docstring(target: Target) -> str:
    grammar = grammar_for(target.path)
    assert grammar
    found = definitions(grammar, grammar.parse(target.text))
    node = next(definition.node for definition in found if definition.symbol == target.symbol)
    body = node.child_by_field_name("body")
    lines, start = target.text.split("\n"), target.symbol.start - 1
    if body and target.path.endswith(".py"):
        first = body.children[0]
        end = rows(first).stop if first.children and first.children[0].type == "string" else rows(first).start
    else:
        end = rows(body or node).start + 1
        while start and lines[start - 1].lstrip().startswith(("/*", "*", "//")):
            start -= 1
    return textwrap.dedent("\n".join(lines[start : max(end, target.symbol.start)]))


def spliced(target: Target, reply: str) -> bytes | None:
    """The file with the reply's function in it. None if there is no such function, or it does not parse."""
    fenced = reply.partition("```")[2].partition("\n")[2].partition("```")[0]
    code = textwrap.dedent(fenced or reply)
    if not (function := _function_in(target, code) or _function_in(target, f"class Owner {{\n{code}\n}}")):
        return None
    old = _lines(target)[0]
    if old.startswith("export ") and not function.startswith("export "):
        function = f"export {function}"
    imports = re.findall(r"^(?:from \S+ )?import .*\n", code, re.MULTILINE) if target.path.endswith(".py") else []
    wanted = "".join(line for line in imports if line not in target.text) + function
    lines = target.text.split("\n")
    lines[target.symbol.start - 1 : target.symbol.end] = [textwrap.indent(wanted, old.removesuffix(old.lstrip()))]
    data = "\n".join(lines).encode(errors="surrogateescape")
    return None if syntax_error(target.path, data) else data


def _function_in(target: Target, code: str) -> str | None:
    named = (symbol for symbol in symbols(target.path, code) if symbol.name == target.symbol.name)
    return next((_whole_function(Target(target.path, code, symbol)) for symbol in named), None)
