"""Freshet as a guest in someone's process: signals, threads, forks, memory and the exit."""

import os
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import freshet
import pytest
from readers import lines


def run(at, script):
    """Runs it in a new interpreter, which must end cleanly, and returns the words that it printed."""
    start = f"import freshet, os, signal, threading\nsource, table = {str(at.source)!r}, {str(at.table)!r}\n"
    command = [sys.executable, "-c", start + textwrap.dedent(script)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout.split()


def put_large(at, megabytes):
    at.put("a.json", lines({"id": 1, "text": "x" * 978}) * (megabytes * 1000))


def interrupt_reads(cloud):
    """From the first read of an object, the store is busy until the reader has had its Ctrl-C."""
    pid_file = cloud.root / "pid"

    def fault(request):
        if request.names("in/a.json") and pid_file.exists():
            os.kill(int(pid_file.read_text()), signal.SIGINT)
            pid_file.unlink()
            cloud.proxy.fault = lambda later: "busy" if later.names("in/a.json") else None
            return "busy"
        return None

    cloud.proxy.fault = fault
    return f"open({str(pid_file)!r}, 'w').write(str(os.getpid()))"


def test_ctrl_c_stops_a_load_and_nothing_is_lost(cloud):
    cloud.put("a.json", lines({"id": 1}))
    script = f"""
        {interrupt_reads(cloud)}
        try:
            freshet.load(source, table, settle=0)
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert run(cloud, script) == ["interrupted"]
    assert cloud.proxy.injected.count("busy") < 12, "it went on until the retries ran out"
    cloud.proxy.fault = lambda request: None
    assert freshet.load(cloud.source, cloud.table, settle=0).rows_written == 1


def test_ctrl_c_stops_a_consumer_that_waits_for_a_batch(cloud):
    cloud.put("a.json", lines({"id": 1, "text": "x" * 1000}) * 5000)
    script = f"""
        import pyarrow, time
        reader = freshet.read(source, settle=0, memory="16MB", sample="1MB")
        {interrupt_reads(cloud)}
        try:
            try:
                pyarrow.table(reader)
            except OSError:
                time.sleep(0)
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert run(cloud, script) == ["interrupted"]


def test_ctrl_c_ends_a_watch(at):
    script = """
        try:
            with freshet.watch(source, table) as watch:
                threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
                list(watch)
        except KeyboardInterrupt:
            print(watch.running)
    """
    assert run(at, script) == ["False"]


def test_other_threads_run_during_a_load(cloud):
    """The proxy is a thread of this interpreter, so the load would wait for ever if it kept the GIL."""
    cloud.put("a.json", lines({"id": 1}))
    assert freshet.load(cloud.source, cloud.table, settle=0).rows_written == 1
    assert cloud.reads()


def test_limits_and_all_signals_but_the_leases_are_left_as_they_were(at):
    at.put("a.json", lines({"id": 1}))
    script = """
        import resource
        def host():
            # glibc takes a signal of its own with the first thread.
            masks = [line for line in open("/proc/self/status") if line.startswith(("SigBlk", "SigIgn", "SigCgt"))]
            return masks, resource.getrlimit(resource.RLIMIT_NOFILE), os.getcwd()
        threading.Thread().start()
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
        signal.signal(signal.SIGIO, signal.SIG_IGN)
        before = host()
        signal.signal(signal.SIGIO, signal.SIG_DFL)
        freshet.load(source, table)
        freshet.read(source)
        print(host() == before)
    """
    assert run(at, script) == ["True"]


def test_an_alerts_command_starts_with_no_signal_blocked(at):
    at.put("a.json", "{broken\n")
    freshet.load(at.source, at.table, on_alert=f"exec grep SigBlk /proc/self/status > {at.root}/mask")
    assert int((at.root / "mask").read_text().split()[1], 16) == 0


def test_threads_load_at_once(at):
    for number in range(200):
        at.put(f"{number}.json", lines({"id": number}))
    tables = [at.table, at.table, *(at.root / f"other{number}" for number in range(4))]
    with ThreadPoolExecutor(len(tables)) as pool:
        rows = [summary.rows_written for summary in pool.map(lambda table: freshet.load(at.source, table), tables)]
    assert sorted(rows) == [0, *[200] * 5]
    assert at.column("id") == list(range(200))


@pytest.mark.parametrize(
    "left",
    [
        "watch = freshet.watch(source, table); watch.next_batch()",
        "import pyarrow; reader = freshet.read(source, memory='16MB')\n"
        "stream = pyarrow.RecordBatchReader.from_stream(reader); next(stream)",
        "threading.Thread(target=lambda: [freshet.read(source) for _ in range(999)], daemon=True).start()\n"
        "threading.excepthook = lambda _: None; threading.Event().wait(0.1)",
    ],
    ids=["watch", "stream", "daemon"],
)
def test_the_interpreter_exits_cleanly_with_work_left(at, left):
    put_large(at, 30)
    assert run(at, left + "\nprint('done')") == ["done"]


def test_a_forked_child_loads_and_reads_and_leaves_its_parents_work_alone(at):
    put_large(at, 30)
    for number in range(3000):
        at.put(f"small/{number}.json", lines({"id": number}))
    script = """
        import gc, multiprocessing, pyarrow, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        freshet.load(source, table, max_files=1000)
        reader = freshet.read(source, memory="16MB")
        stream = pyarrow.RecordBatchReader.from_stream(reader)
        rows = len(next(stream))
        watch = freshet.watch(source, table)
        def child(name):
            global stream
            watch.stop()
            del stream
            gc.collect()
            return freshet.load(source, table + name, max_files=1000).rows_written + len(pyarrow.table(reader))
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(pool.apply(child, ["2"]))
        print(rows + len(stream.read_all()), watch.running)
        watch.stop()
        print(freshet.load(source, table).rows_written)
    """
    assert run(at, script) == ["66000", "33000", "True", "0"]


def test_a_child_that_is_forked_during_a_call_keeps_no_lease(at):
    """A writer would wait for the child."""
    for number in range(3000):
        at.put(f"{number}.json", lines({"id": number}))
    script = """
        import time, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        forked = threading.Event()
        def keep_reading():
            while not forked.is_set():
                freshet.read(source)
        reading = threading.Thread(target=keep_reading)
        reading.start()
        parents_end, parent = os.pipe()
        for _ in range(30):
            time.sleep(0.005)
            if os.fork() == 0:
                os.close(parent)
                os.read(parents_end, 1)
                os._exit(0)
        forked.set()
        reading.join()
        for file in os.scandir(source):
            os.close(os.open(file, os.O_WRONLY | os.O_NONBLOCK))
        print("free")
    """
    assert run(at, script) == ["free"]


def test_a_stream_takes_no_more_memory_for_a_larger_source(at):
    put_large(at, 20)
    for number in range(19):
        os.link(at.source / "a.json", at.source / f"{number}.json")
    script = """
        import pyarrow, time
        def peak():
            return next(int(line.split()[1]) for line in open("/proc/self/status") if line.startswith("VmHWM")) // 1000
        before = peak()
        stream = pyarrow.RecordBatchReader.from_stream(freshet.read(source))
        rows = len(next(stream))
        time.sleep(0.5)
        print(rows + sum(map(len, stream)), peak() - before)
    """
    rows, megabytes = map(int, run(at, script))
    assert rows == 400_000
    assert megabytes < 120
