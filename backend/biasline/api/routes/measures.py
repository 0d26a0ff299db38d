"""Measures: what each declares, adding a plug-in's to a study, and removing one."""

from fastapi import APIRouter

from biasline.api.dependencies import Context, Me, Reading, Writing
from biasline.domain.measures.catalogue import MEASURES
from biasline.domain.measures.spec import MeasureSpec
from biasline.domain.studies.requests import MeasureRequest
from biasline.domain.studies.run import ACTIVE
from biasline.domain.studies.study import Study
from biasline.store.studies.apply import apply_measures, stored_weights
from biasline.store.studies.measures import offered_measures
from biasline.store.studies.removal import measures as removal
from biasline.store.studies.studies import get_study
from biasline.store.team.audit_log import record

router = APIRouter(tags=["measures"])


@router.get("/measures")
def list_measures(connection: Reading) -> list[MeasureSpec]:
    """The built-in ones, then plug-ins', with the names that `series` and `results` take."""
    return [*MEASURES.values(), *offered_measures(connection)]


@router.post("/studies/{study}/measures", status_code=202)
def add_measure(
    study: str, request: MeasureRequest, user: Me, connection: Writing, services: Context
) -> Study:
    """Measure every checkpoint with weights, and those to come, with a plug-in's measure."""
    found = get_study(connection, study)
    if not found.translation and found.status not in ACTIVE:
        stored_weights(connection, found)
    apply_measures(services.store, connection, study, [request.name])
    text = f"added the measure {request.name} to “{found.name}”"
    record(connection, user.id, "study.measure", text, found.id, found.id)
    return get_study(connection, study)


@router.delete("/studies/{study}/measures")
def remove_measure(study: str, name: str, user: Me, connection: Writing) -> Study:
    """Remove a benchmark, a plug-in's measure or a reported quantity, with its values."""
    removal.remove_measure(connection, study, name)
    found = get_study(connection, study)
    record(
        connection, user.id, "study.measure", f"removed {name} from “{found.name}”", study, study
    )
    return found
