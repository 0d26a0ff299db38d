"""The client's method for measuring again."""

from biasline.client.transport import Transport, path_of
from biasline.domain.measures.remeasure import RemeasureRequest, Remeasuring


class RemeasuringRoutes:
    _http: Transport

    def remeasure(self, subject: str, older: bool = False) -> Remeasuring:
        """A study or a run; with `older`, only its results of an older version. Returns at once."""
        path = path_of("runs" if subject.startswith("run-") else "studies", subject, "remeasure")
        return self._http.send(Remeasuring, "POST", path, RemeasureRequest(older=older))
