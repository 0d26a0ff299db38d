"""Ending a job according to how its work went."""

import traceback
from collections.abc import Callable
from contextlib import suppress

from biasline.domain.errors import BiaslineError
from biasline.domain.resources import Fault
from biasline.store.claims import Claim, ClaimLostError


def carry_out(claim: Claim, work: Callable[[Claim], None]) -> None:
    """Do `work` and record its end. Whoever took the claim away has recorded that already."""
    with suppress(ClaimLostError):
        fault = None
        try:
            work(claim)
        except ClaimLostError:
            raise
        except BiaslineError as error:
            fault = Fault(code=error.code, message=str(error))
        except Exception as error:
            claim.log(traceback.format_exc())
            cause = f"{type(error).__name__}: {error}".partition("\n")[0][:300]
            fault = Fault(code="failed", message=f"The job stopped on {cause}; see its log.")
        claim.end(fault)
