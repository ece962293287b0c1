"""Two network namespaces as hosts for Open MPI, joined by a link that delays every packet."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from measure import ROOT, WORK, compile_c, output

ADDRESSES = ["10.77.0.1", "10.77.0.2"]
"""Known only inside the namespaces, which have no other link."""

# Open MPI calls this in place of ssh. A host name of its own keeps a rank from finding the other in shared memory.
AGENT = """#!/bin/sh
shift
exec ip netns exec {namespace} unshare --uts sh -c "hostname second; $*"
"""


@dataclass(frozen=True)
class Network:
    launcher: list[str]
    """Starts a rank in each namespace."""
    latency_us: float
    gb_per_s: float


@contextmanager
def delayed_network(delay_us: int) -> Iterator[Network]:
    """`delay_us` is added each way. A relay does that, since not every kernel has netem."""
    relay = compile_c(WORK / "relay", "-O2", "-D_GNU_SOURCE", ROOT / "bench" / "network" / "relay.c")
    echo, agent = WORK / "echo", WORK / "agent"
    output("mpicc", "-O2", ROOT / "bench" / "network" / "echo.c", "-o", echo)
    names = [f"patus-{os.getpid()}-{side}" for side in range(2)]
    agent.write_text(AGENT.format(namespace=names[1]))
    agent.chmod(0o755)
    with ExitStack() as stack:
        for name, address in zip(names, ADDRESSES, strict=True):
            output("ip", "netns", "add", name)
            stack.callback(output, "ip", "netns", "delete", name)
            output("ip", "-n", name, "tuntap", "add", "dev", "far", "mode", "tun")
            output("ip", "-n", name, "address", "add", f"{address}/24", "dev", "far")
            output("ip", "-n", name, "link", "set", "dev", "far", "mtu", 65000, "up")
            output("ip", "-n", name, "link", "set", "dev", "lo", "up")
        words = [str(relay), str(delay_us), "far", *(f"/run/netns/{name}" for name in names)]
        process = stack.enter_context(subprocess.Popen(words, stdout=subprocess.PIPE))
        stack.callback(process.terminate)
        if not process.stdout or not process.stdout.readline():
            raise SystemExit("error: the relay did not start")
        launcher = [
            "ip",
            "netns",
            "exec",
            names[0],
            "mpiexec",
            "-n",
            "2",
            "--host",
            ",".join(ADDRESSES),
            "--bind-to",
            "none",
        ]
        launcher += ["--mca", "plm_rsh_agent", str(agent), "--mca", "btl", "self,tcp"]
        # Each rank takes itself for the first of its host, and so would take the same core.
        launcher += ["sh", "-c", 'exec taskset -c "$OMPI_COMM_WORLD_RANK" "$@"', "sh"]
        yield Network(launcher, *map(float, output(*launcher, echo).split()))
