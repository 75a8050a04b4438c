"""A real Dask scheduler and its workers, on loopback."""

from contextlib import ExitStack, contextmanager

from distributed import Client

from tests.servers import background, free_port, wait_for


@contextmanager
def cluster(folder, workers):
    """Yield the scheduler's address, a client, and the workers' processes by name."""
    port = free_port()
    address, quiet = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    quiet += ["--dashboard-address", "127.0.0.1:0"]
    with ExitStack() as stack:

        def start(name, *arguments):
            return stack.enter_context(background("dask", *arguments, *quiet, log=folder / name))

        start("scheduler", "scheduler", "--port", port)
        options = "worker", address, "--nthreads", 1, "--no-nanny", "--name"
        processes = {name: start(name, *options, name) for name in workers}
        client = stack.enter_context(Client(address, timeout=120, set_as_default=False))
        wait_for(lambda: len(client.nthreads()) == len(workers))
        yield address, client, processes
