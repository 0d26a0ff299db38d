"""No request that Schemathesis makes from the API's schema gets a 5xx.

For a long run with other requests: `FUZZ_EXAMPLES=200 pytest tests/api/test_schemathesis.py -s`.
The number is also the seed.
"""

import json
import os
import time
from collections import Counter, defaultdict
from functools import cache
from random import Random

import httpx
import pytest
from sqlalchemy import text

from tests.support.generated_requests import PREFIX, Mixer, generate
from tests.support.stocked_server import stocked_server

pytestmark = pytest.mark.drill

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES") or 12)


@cache
def operations_of(schema):
    """Both databases get the same cases, so they are generated once."""
    return generate(json.loads(schema), EXAMPLES, EXAMPLES)


def rounds(operations):
    """Reading comes both before and after writing. Deleting is last, so it starves nothing."""
    reading = [o for o in operations if o.method == "GET"]
    yield from ((o, o.cases[0::2]) for o in reading)
    yield from ((o, o.cases) for o in operations if o.method not in ("GET", "DELETE"))
    yield from ((o, o.cases[1::2]) for o in reading)
    yield from ((o, o.cases) for o in operations if o.method == "DELETE")


def send(stock, request):
    """The status, where an answer that breaks off counts as a 500."""
    try:
        response = stock.http.request(**request)
    except httpx.TransportError:
        return 500
    if response.status_code >= 500:  # the server closes that connection
        time.sleep(0.2)
    elif request["method"] == "POST" and response.is_success and response.status_code != 204:
        made = response.json()
        key = str(made.get("id")) if isinstance(made, dict) else ""
        if key.startswith("intake-"):  # or its reader would take seconds to load torch
            stock.call("DELETE", f"/intakes/{key}")
        if key.startswith("study-") and response.status_code == 201 and len(stock.studies) < 8:
            stock.add_study(key)
    if request["method"] != "GET":
        stock.replenish()
    return response.status_code


def search(stock, operations):
    """The statuses that each operation gave, and the requests that got a 5xx."""
    mixer, statuses, faults = Mixer(stock, Random(EXAMPLES)), defaultdict(Counter), []
    for operation, cases in rounds(operations):
        for request in mixer.requests(operation, cases):
            status = send(stock, request)
            statuses[operation.label][status] += 1
            if status >= 500:
                faults.append(" ".join(str(part)[:600] for part in request.values()))
    return statuses, faults


@pytest.mark.timeout(max(600, 60 * EXAMPLES))
def test_no_generated_request_gets_a_server_error(database_url, tmp_path):
    with stocked_server(tmp_path, database_url) as stock:
        schema = stock.http.get(f"{PREFIX}/openapi.json")
        operations = operations_of(schema.text)
        statuses, faults = search(stock, operations)
        me = stock.call("GET", "/me")
        # The control: a fault that only a real id reaches must be found.
        with stock.store.write() as connection:
            connection.execute(text("ALTER TABLE job_log RENAME TO mislaid"))
        _, planted = search(stock, [o for o in operations if o.label == "GET /jobs/{job}/log"])

    total = sum(statuses.values(), Counter())
    shallow = {label: dict(seen) for label, seen in statuses.items() if min(seen) >= 300}
    print(f"{len(statuses)} operations, {total.total()} requests: {dict(sorted(total.items()))}")
    print(f"Never a 2xx: {shallow}")
    assert not faults, "\n".join(faults)
    assert planted
    assert len(statuses) == sum(map(len, schema.json()["paths"].values()))
    assert (total[401], me["role"]) == (0, "admin")
    assert len(shallow) <= len(statuses) // 10, shallow
    assert not (stock.home / "data").exists(), "the server began a download"
