"""Profiles a TensorFlow, JAX or PyTorch program from before its first tensor. `bfc-sim record` puts it on PYTHONPATH."""

import functools
import importlib
import importlib.util
import os
import sys

HERE = os.path.dirname(os.path.abspath(__file__))


def load(name):
    """Only a process that uses a framework pays for this import."""
    sys.path.append(HERE)
    try:
        return importlib.import_module(name)
    finally:
        sys.path.remove(HERE)


def record_tensorflow(tensorflow, Recording):
    profiler = tensorflow.profiler.experimental
    options = profiler.ProfilerOptions(host_tracer_level=2, python_tracer_level=0, device_tracer_level=0)
    recording = Recording("tensorflow", functools.partial(profiler.start, options=options), profiler.stop)
    recording.give_way_to(profiler.start)
    recording.start()


def record_jax(jax, Recording):
    start = jax.profiler.start_trace
    if hasattr(jax.profiler, "ProfileOptions"):
        options = jax.profiler.ProfileOptions()
        options.host_tracer_level, options.python_tracer_level = 2, 0
        start = functools.partial(start, profiler_options=options)
    devices = []

    def count_requests():
        """Only a GPU keeps a count."""
        try:
            return sum(device.memory_stats()["num_allocs"] for device in devices) if devices else None
        except Exception:
            return None

    recording = Recording("jax", start, jax.profiler.stop_trace, count_requests)
    recording.give_way_to(jax.profiler.start_trace)

    # Starting the profiler would start the backend, which the program may yet configure. So it waits for the backend.
    bridge = importlib.import_module("jax._src.xla_bridge")
    backends = bridge.backends

    @functools.wraps(backends)
    def backends_then_record():
        found = backends()
        if recording.is_due:
            devices.extend(device for name in found if name != "cpu" for device in found[name].local_devices())
            recording.start()
        return found

    bridge.backends = backends_then_record


def record_torch(torch, _):
    load("bfc_sim_torch").History(torch).attach()


class ImportWatcher:
    """Finds each framework as Python would have, and starts to record once it has loaded."""

    waiting = {"tensorflow": record_tensorflow, "jax": record_jax, "torch": record_torch}
    searching = set()

    def find_spec(self, name, path=None, target=None):
        if name not in self.waiting or name in self.searching:
            return None
        self.searching.add(name)
        try:
            spec = importlib.util.find_spec(name)
        finally:
            self.searching.discard(name)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader.exec_module = functools.partial(self.load, name, spec.loader.exec_module)
        return spec

    def load(self, name, execute, module):
        # Many scripts silence the log, and with it the allocator's report.
        os.environ["TF_CPP_MIN_LOG_LEVEL"] = "0"
        execute(module)
        record = self.waiting.pop(name, None)
        recorder = None
        try:
            if record:
                recorder = load("bfc_sim_recording")
                record(sys.modules[name], recorder.Recording)
        except Exception as error:
            if recorder:
                recorder.note(name, f"failed {error}")


def run_users_own():
    """This file hides any other of its name, so it steps aside and imports that one."""
    sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != HERE]
    this = sys.modules.pop(__name__)
    if importlib.util.find_spec(__name__) is None:
        sys.modules[__name__] = this
    else:
        importlib.import_module(__name__)


sys.meta_path.insert(0, ImportWatcher())
run_users_own()
