"""All that a plug-in needs in order to add a measure. See `docs/plugins.md`."""

from biasline.domain.errors import NotApplicableError
from biasline.domain.measures.results import Estimate
from biasline.domain.measures.spec import Capability, Output
from biasline.measures.base import measure
from biasline.measures.inputs import Inputs
from biasline.models.base import Model

__all__ = ["Capability", "Estimate", "Inputs", "Model", "NotApplicableError", "Output", "measure"]
