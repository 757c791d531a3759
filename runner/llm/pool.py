"""The model servers, seen as one. A single server is a pool of one."""

import time
from collections.abc import Callable, Sequence

from runner.core.chat import ModelInfo
from runner.core.errors import RunnerError
from runner.llm.catalogue import refuse_cloud
from runner.llm.errors import ModelMissing, ServerDown
from runner.llm.member import Member

SLOWEST_WAITED_FOR = 2.0  # seconds, once another host has given what was wanted
STALE_AFTER = 10.0
_POLL_SECONDS = 0.005


class Pool:
    def __init__(self, members: Sequence[Member]) -> None:
        self.members = members

    @property
    def host(self) -> str:
        """The first server's address."""
        return self.members[0].server.host

    def serving(self, model: str) -> list[Member]:
        """With no model named, all that are up."""
        return [member for member in self.members if (member.serves(model) if model else member.is_up)]

    def installed(self, is_enough: Callable[[list[str]], object]) -> list[str]:
        """As each host last listed them, if that will do, so that the default model does not change when one dies."""
        if not is_enough(self._listed()):
            self.survey(lambda: is_enough(self._listed()))
        if not is_enough(self._listed()) and (silent := [member.error for member in self.members if member.error]):
            raise silent[0]
        return self._listed()

    def info(self, name: str) -> ModelInfo:
        refuse_cloud(name)
        if not self.serving(name):
            self.survey(lambda: self.serving(name))
        missing: list[str] = []
        for member in self.serving(name) or [one for one in self.serving("") if not one.has(name)]:
            try:
                info = member.server.info(name)
            except ServerDown as error:
                member.failed(name, error)
            except ModelMissing as error:
                member.learn(name, has_it=False)
                missing.append(str(error))
            else:
                member.learn(name, has_it=True)
                return info
        raise ModelMissing("\n".join(missing)) if missing and not self._may_return(name) else self.why_not(name)

    def why_not(self, model: str) -> RunnerError:
        """Why no host serves the model now."""
        errors = [
            member.error or ServerDown(f"The model server at {member.server.host} keeps going down on {model}.")
            for member in self._may_return(model)
        ]
        if not errors:
            return ModelMissing(f"No model server has {model} now. `runner setup --model NAME` downloads a model.")
        error = next((error for error in errors if isinstance(error, ServerDown)), errors[0])
        lead = f"No host that answers has {model}. " if model and len(self.members) > 1 else ""
        return type(error)(f"{lead}{error}")

    def survey(self, is_enough: Callable[[], object]) -> None:
        """Ask every host anew, and wait for their answers."""
        looks, deadline = [member.look() for member in self.members], time.monotonic() + SLOWEST_WAITED_FOR
        while any(look.is_alive() for look in looks) and not (time.monotonic() > deadline and is_enough()):
            time.sleep(_POLL_SECONDS)

    def refresh(self) -> None:
        """Ask after the hosts that are down, or were last asked long ago. Does not wait."""
        for member in self.members:
            if member.looked_at is not None and (member.error or time.monotonic() - member.looked_at > STALE_AFTER):
                member.look()

    def _listed(self) -> list[str]:
        return list(dict.fromkeys(name for member in self.members for name in member.installed or ()))

    def _may_return(self, model: str) -> list[Member]:
        """A host that has never answered may have any model."""
        return [member for member in self.members if not model or member.installed is None or member.has(model)]
