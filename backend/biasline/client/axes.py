"""The client's methods for axes, rules and debiased checkpoints."""

import time
from collections.abc import Iterator, Sequence
from copy import copy
from typing import Self

from biasline.client.transport import Transport, path_of
from biasline.domain.axes.axis import Axis
from biasline.domain.axes.coverage import Coverage
from biasline.domain.axes.measurable import require_measurable
from biasline.domain.axes.requests import DraftRequest
from biasline.domain.axes.word_lists import Draft
from biasline.domain.errors import BiaslineError, ConflictError, error_for
from biasline.domain.jobs import Debiased
from biasline.domain.measures.erasure import EraserKind
from biasline.domain.measures.rules import Check, RuleSet
from biasline.domain.studies.requests import AxisRequest, DebiasRequest
from biasline.domain.studies.run import ACTIVE
from biasline.domain.studies.study import AxisEntry, Study


class AxisRoutes:
    _http: Transport

    def on_axis(self, axis: str | None) -> Self:
        """The same client, reading studies and runs on this axis; None is each study's first."""
        other = copy(self)
        other._http = self._http.sending(axis=axis or None)
        return other

    def on_arm(self, arm: str | None) -> Self:
        """The same client, reading this arm of a study; None is each study's first."""
        other = copy(self)
        other._http = self._http.sending(arm=arm)
        return other

    def axes(self) -> list[AxisEntry]:
        return self._http.get(list[AxisEntry], "/axes")

    def axis(self, name: str) -> Axis:
        """By key, `NAME@VERSION` or name."""
        return self._http.get(Axis, path_of("axes", name))

    def add_axis(self, axis: Axis) -> AxisEntry:
        return self._http.send(AxisEntry, "POST", "/axes", axis)

    def remove_axis(self, name: str) -> AxisEntry:
        """One version from the server's list, by key, `NAME@VERSION` or name."""
        return self._http.call(AxisEntry, "DELETE", path_of("axes", name), {})

    def read_axis_files(self, request: DraftRequest) -> Draft:
        return self._http.send(Draft, "POST", "/axis-drafts", request)

    def coverage(self, study: str, axis: Axis | str) -> Coverage:
        path = path_of("studies", study, "coverage")
        return self._http.send(Coverage, "POST", path, AxisRequest.parse({"axis": axis}))

    def require_words(self, study: str, axis: Axis) -> Coverage | None:
        """Refuses an axis that the study's model lacks. None if there is no model to ask."""
        try:
            coverage = self.coverage(study, axis)
        except ConflictError:
            return None
        require_measurable(axis, coverage)
        return coverage

    def apply_axis(self, study: str, axis: Axis | str) -> Study:
        path = path_of("studies", study, "axes")
        return self._http.send(Study, "POST", path, AxisRequest.parse({"axis": axis}))

    def check(
        self,
        study: str,
        rules: Sequence[str] = (),
        baseline: str | None = None,
        seed: int | None = None,
        step: int | None = None,
        arm: str | None = None,
    ) -> Check:
        path = path_of("studies", study, "check")
        chosen = {"seed": seed, "step": step, "arm": arm}
        return self._http.get(Check, path, rule=rules, baseline=baseline, **chosen)

    def keep_rules(self, study: str, guard: RuleSet) -> Study:
        return self._http.send(Study, "PUT", path_of("studies", study, "rules"), guard)

    def drop_rules(self, study: str) -> Study:
        return self._http.call(Study, "DELETE", path_of("studies", study, "rules"), {})

    def debias(self, checkpoint: str, eraser: EraserKind = "leace", k: int = 1) -> Debiased:
        """Returns at once; `debiased_file` waits for the worker."""
        request = DebiasRequest.parse({"eraser": eraser, "k": k})
        path = path_of("checkpoints", checkpoint, "debiased")
        return self._http.send(Debiased, "POST", path, request)

    def debiased(self, key: str) -> Debiased:
        return self._http.get(Debiased, path_of("debiased", key))

    def debiased_file(self, key: str) -> Iterator[bytes]:
        """A ZIP archive."""
        while (state := self.debiased(key)).status in ACTIVE:
            time.sleep(0.5)
        if state.error:
            raise error_for(state.error.code, state.error.message)
        if state.status != "finished":
            raise BiaslineError("Its job was cancelled; ask for the debiased checkpoint again.")
        with self._http.open("GET", path_of("debiased", key, "file"), {}) as response:
            yield from response.iter_bytes()
