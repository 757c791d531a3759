"""The JSON Schema of a task file. `python -m runner.app.taskfile.schema > docs/tasks.schema.json` publishes it."""

import json

import msgspec

from runner.app.taskfile.model import TaskFile


def schema_text() -> str:
    definitions = msgspec.json.schema(TaskFile)["$defs"]
    for definition in definitions.values():
        definition["additionalProperties"] = False
    root = definitions.pop("TaskFile") | {"patternProperties": {r"^(x-|\.)": {}}}
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **root, "$defs": definitions}
    return json.dumps(schema, indent=2) + "\n"


if __name__ == "__main__":
    print(schema_text(), end="")
