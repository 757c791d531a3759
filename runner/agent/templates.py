"""Everything said to a model is worded in `prompts/`."""

import jinja2

_environment = jinja2.Environment(
    loader=jinja2.PackageLoader("runner.agent", "prompts"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def render(template: str, **facts: object) -> str:
    return _environment.get_template(f"{template}.j2").render(facts).strip()
