"""The client's methods for translation studies."""

from biasline.analysis.translation import ArmScores
from biasline.client.transport import Transport, path_of
from biasline.domain.corpora import Dataset
from biasline.domain.studies.study import Study
from biasline.domain.translation.challenges import ChallengeSet
from biasline.domain.translation.requests import SentenceRequest, SystemRequest, TrainingRequest
from biasline.domain.translation.sentences import (
    Examples,
    Outcome,
    SentencePage,
    TranslationRequest,
)
from biasline.domain.translation.settings import TranslationPreset


class TranslationRoutes:
    _http: Transport

    def translation_presets(self) -> list[TranslationPreset]:
        return self._http.get(list[TranslationPreset], "/translation/presets")

    def parallel_corpora(self) -> list[Dataset]:
        return self._http.get(list[Dataset], "/translation/datasets")

    def train_translators(self, request: TrainingRequest) -> Study:
        return self._http.send(Study, "POST", "/translation/trainings", request)

    def score_system(self, request: SystemRequest) -> Study:
        return self._http.send(Study, "POST", "/translation/systems", request)

    def arms(
        self, study: str, against: str | None = None, seed: int | None = None
    ) -> list[ArmScores]:
        path = path_of("studies", study, "translation")
        return self._http.get(list[ArmScores], path, against=against, seed=seed)

    def challenge(self, study: str) -> ChallengeSet:
        return self._http.get(ChallengeSet, path_of("studies", study, "challenge"))

    def sentences(
        self,
        checkpoint: str,
        language: str,
        beside: str | None = None,
        entity: str | None = None,
        outcome: Outcome = "all",
        search: str | None = None,
        limit: int = 100,
        offset: int = 0,
    ) -> SentencePage:
        path = path_of("checkpoints", checkpoint, "sentences")
        filters = {"beside": beside, "entity": entity, "outcome": outcome, "search": search}
        return self._http.get(
            SentencePage, path, language=language, limit=limit, offset=offset, **filters
        )

    def attention(self, run: str) -> list[Examples]:
        return self._http.get(list[Examples], path_of("runs", run, "attention"))

    def inquire(self, checkpoint: str, text: str, direction: str = "en-es") -> TranslationRequest:
        """Returns at once; `inquiry` has the answer when a worker has given it."""
        request = SentenceRequest.parse({"text": text, "direction": direction})
        path = path_of("checkpoints", checkpoint, "inquiries")
        return self._http.send(TranslationRequest, "POST", path, request)

    def inquiry(self, inquiry: str) -> TranslationRequest:
        return self._http.get(TranslationRequest, path_of("inquiries", inquiry))
