"""Renaming a study's arms, and removing its arms, runs, checkpoints and added axes."""

from typing import Annotated

from fastapi import APIRouter, Query

from biasline.api.dependencies import Context, Me, Reading, Writing
from biasline.domain.schema import Text
from biasline.domain.studies.contents import ArmChange, ContentKind, Removal
from biasline.domain.studies.study import Study
from biasline.store.studies import arms
from biasline.store.studies.removal import contents

router = APIRouter(prefix="/studies", tags=["studies"])

ContentName = Annotated[
    Text,
    Query(
        min_length=1,
        max_length=500,
        description="An arm's name, the id of a run or of a checkpoint, or an axis's key or name.",
    ),
]


@router.patch("/{study}/arms")
def rename_arm(study: str, change: ArmChange, user: Me, connection: Writing) -> Study:
    """Comments, findings and rules follow. Refused while an approved finding rests on the arm."""
    return arms.rename_arm(connection, user, study, change)


@router.get("/{study}/removal")
def preview_removal(
    study: str, kind: ContentKind, name: ContentName, connection: Reading
) -> Removal:
    """What removing it would do, or why it cannot be removed."""
    return contents.preview_removal(connection, study, kind, name)


@router.delete("/{study}/contents")
def remove_content(
    study: str,
    kind: ContentKind,
    name: ContentName,
    user: Me,
    connection: Writing,
    services: Context,
    cascade: Annotated[bool, Query(description="Remove its `dependants` too.")] = False,
) -> Removal:
    """For good, with its results and jobs. Refused while an approved finding rests on it."""
    return contents.remove_content(services.store, connection, user, study, kind, name, cascade)
