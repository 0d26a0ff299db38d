"""The client's methods for renaming and removing what a study holds."""

from biasline.client.transport import Transport, path_of
from biasline.domain.studies.contents import ArmChange, ContentKind, Removal
from biasline.domain.studies.study import Study


class ContentRoutes:
    _http: Transport

    def rename_arm(self, study: str, arm: str, name: str) -> Study:
        change = ArmChange.parse({"arm": arm, "name": name})
        return self._http.send(Study, "PATCH", path_of("studies", study, "arms"), change)

    def removal(self, study: str, kind: ContentKind, name: str) -> Removal:
        """What `remove` would do. Nothing is changed."""
        return self._http.get(Removal, path_of("studies", study, "removal"), kind=kind, name=name)

    def remove(self, study: str, kind: ContentKind, name: str, cascade: bool = False) -> Removal:
        """An arm or an added axis by its name, or a run or a checkpoint by its id; for good.

        Forks, traces, reverts and rankings that rest on it go too, but only with `cascade`.
        """
        query = {"kind": kind, "name": name, "cascade": cascade}
        return self._http.call(Removal, "DELETE", path_of("studies", study, "contents"), query)
