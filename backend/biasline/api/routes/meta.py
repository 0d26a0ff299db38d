"""What this server is and offers."""

from importlib.metadata import version

from fastapi import APIRouter

from biasline.api.dependencies import Context
from biasline.domain.corpora import Dataset
from biasline.domain.presets import PRESETS, Preset
from biasline.domain.responses import Health

router = APIRouter(tags=["catalogue"])


@router.get("/health")
def health() -> Health:
    return Health(version=version("biasline"))


@router.get("/presets")
def list_presets() -> list[Preset]:
    return list(PRESETS.values())


@router.get("/datasets")
def list_datasets(services: Context) -> list[Dataset]:
    """The corpora that a study can name."""
    return services.library.datasets()
