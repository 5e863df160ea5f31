import itertools
import json
from pathlib import Path
from unittest.mock import patch

from hypothesis import given
from hypothesis import strategies as st

from devkit.core import processes, storage
from devkit.services import ports

LEASE_REQUESTS = st.builds(
    ports.LeaseRequest,
    slots=st.integers(1, 25).map(lambda count: [ports.PROXY_SLOT, *(f"s{index}" for index in range(count))]),
    configured_port=st.sampled_from([2000, 2045, 5995, 6660]),
    requested_port=st.none() | st.integers(2000, 2060),
    preferred=st.just({}) | st.builds(lambda port: {"s0": port}, st.integers(2000, 2060)),
)
BUSY_PORTS = st.sets(st.integers(2000, 2080), max_size=6)


@patch.object(processes, "describe_port_owner", lambda port: "another program")
@given(st.lists(st.tuples(st.integers(0, 3), LEASE_REQUESTS, BUSY_PORTS), max_size=12))
def test_leases_never_overlap_and_avoid_busy_and_blocked_ports(calls):
    leases = {}
    for checkout, request, busy_ports in calls:
        owners = {port: Path("/none") for other, lease in leases.items() if other != checkout for port in lease.ports}

        def is_usable(slot, port, busy_ports=busy_ports):
            return port not in busy_ports

        lease = leases[checkout] = ports.allocate_lease(leases.get(checkout), request, is_usable, owners)[0]
        slot_ports = list(lease.slots.values())
        assert sorted(lease.slots) == sorted(request.slots)
        assert len(set(slot_ports)) == len(slot_ports)
        assert lease.slots[ports.PROXY_SLOT] == lease.base
        assert not set(slot_ports) & (busy_ports | ports.BROWSER_BLOCKED_PORTS)
        assert ports.allocate_lease(lease, request, is_usable, owners)[0] == lease
        assert not any(first.ports & second.ports for first, second in itertools.combinations(leases.values(), 2))


def test_a_lease_keeps_its_stored_field_names(tmp_path):
    stored = {"version": 1, "base": 2010, "size": 10, "configured": 2000, "asked": 2010, "slots": {}, "preferred": {}}
    (path := tmp_path / "lease.json").write_text(json.dumps(stored))
    lease = ports.read_lease(tmp_path)
    assert (lease.configured_port, lease.requested_port) == (2000, 2010)
    storage.save_struct(path, lease)
    assert json.loads(path.read_text()) == stored
