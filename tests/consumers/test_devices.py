"""Device queues, on the CPU and on a fake CUDA driver. See also cpp/device_test.cc."""

import ctypes
import ctypes.util
import gc
import itertools
import subprocess
import sys
import threading
import time
import types
import weakref

import numpy as np
import pytest

import rowtree as rt
from checks import (
    BAD_ARGUMENT,
    assert_mentions,
    assert_rows,
    endless_numbers,
    finish_script,
    from_values,
    numbers,
    run_script,
    start_script,
    values,
)
from device_data import address_of, every_dtype, on_host
from paths import SUPPORT

COPIES = 0
COUNTS = "faults allocations uploads synchronizations device_bytes pinned_bytes handles"


class Counts(ctypes.Structure):
    _fields_ = tuple((name, ctypes.c_int64) for name in COUNTS.split())


def build_driver(folder, *options):
    library, source = folder / "libcuda.so.1", SUPPORT / "native/fake_cuda.cc"
    flags = ["-std=c++20", "-shared", "-fPIC", "-pthread", "-Wl,-soname,libcuda.so.1", *options]
    subprocess.run(["c++", *flags, "-o", library, source], check=True)
    return library


@pytest.fixture(scope="session")
def driver_path(tmp_path_factory):
    return build_driver(tmp_path_factory.mktemp("driver"))


@pytest.fixture
def driver(driver_path):
    """Once it is loaded, it is what the driver's name finds."""
    fake = ctypes.CDLL(driver_path)
    fake.FakeCudaCount.restype = Counts
    fake.FakeCudaNewStream.restype = ctypes.c_void_p
    fake.FakeCudaLaunchRead.argtypes = [*[ctypes.c_void_p] * 3, ctypes.c_size_t]
    fake.FakeCudaFinish.argtypes = [ctypes.c_void_p]
    fake.FakeCudaLimit.argtypes = [ctypes.c_int64, ctypes.c_bool]
    faults = fake.FakeCudaCount().faults
    yield fake
    fake.FakeCudaHold(COPIES, False)
    fake.FakeCudaLimit(2**62, False)
    assert fake.FakeCudaCount().faults == faults


@pytest.fixture(params=["cpu", "cuda:0"])
def device(request):
    if request.param != "cpu":
        request.getfixturevalue("driver")
    return request.param


def read(batches):
    return values(on_host(batches))


def test_the_rows_are_those_of_an_iterator(device, threads):
    ds = every_dtype().shuffle(seed=1)
    for plan in (ds, ds.batch(3)):
        assert_rows(on_host(plan.to_device(device, epochs=2)), plan.iter_dicts(epochs=2))


def test_scalars_empty_arrays_and_shapes_that_vary(device):
    for ds in (numbers(3), from_values(np.ones((0, 2)), np.ones((3, 1)), np.ones((2, 0)))):
        assert_rows(on_host(ds.to_device(device)), ds.iter_dicts())


def test_an_array_describes_itself(device):
    queue = every_dtype().batch(2).to_device(device)
    array = next(queue)["uint16"]
    assert isinstance(queue, rt.DeviceQueue) and isinstance(array, rt.DeviceArray)
    assert (array.shape, array.dtype, array.device) == ((2, 3, 5), "uint16", device)
    assert array.__dlpack_device__() == (1 if device == "cpu" else 2, 0)
    assert repr(array) == f"<DeviceArray uint16[2, 3, 5] on {device}>"


def test_kept_batches_never_change(device):
    with numbers(300).batch(3).to_device(device) as queue:
        kept = [batch for step, batch in enumerate(queue) if step % 10 == 0]
    assert read(kept) == [[x, x + 1, x + 2] for x in range(0, 300, 30)]


@pytest.mark.parametrize("depth", [1, 2, 50])
def test_epochs(device, source, depth):
    queue = source(5).to_device(device, epochs=3, depth=depth)
    assert [(queue.epoch, read(rows)) for rows in queue.by_epoch()] == [
        (epoch, [0, 1, 2, 3, 4]) for epoch in range(3)
    ]
    assert list(queue) == []
    assert list(source(5).to_device(device, epochs=0)) == []
    assert list(source(0).to_device(device, epochs=None)) == []


@pytest.mark.parametrize("size", [3, 50])
def test_by_epoch_skips_what_a_loop_leaves(device, size):
    ds = numbers(size).shuffle(seed=0)
    starts = [read(itertools.islice(rows, 2)) for rows in ds.to_device(device, 6, 4).by_epoch()]
    assert starts == [values(itertools.islice(rows, 2)) for rows in ds.iter_dicts(6).by_epoch()]


@pytest.mark.parametrize("depth", [1, 50])
def test_a_state_counts_delivered_batches_and_suits_iterators_too(device, source, depth):
    def build():
        return source(7).shuffle(4).batch(2)

    queue = build().to_device(device, epochs=2, depth=depth)
    states, batches = [queue.state_dict()], []
    for batch in queue:
        batches += read([batch])
        states.append(queue.state_dict())
    for step, state in enumerate(states):
        resumed, iterator = build().to_device(device, epochs=2), build().iter_dicts(2)
        resumed.load_state_dict(state)
        iterator.load_state_dict(state)
        assert resumed.state_dict() == state
        assert read(resumed) == values(iterator) == batches[step:]


def test_losses_and_the_profile_are_those_of_delivered_batches(device):
    ds = numbers(6).map(lambda x: 1 // int(x - 4) * 0 + x, "x", on_error="skip").batch(2)
    queue = ds.to_device(device, depth=9)
    assert (read([next(queue)]), queue.skipped) == ([[0, 1]], [])
    with pytest.warns(RuntimeWarning, match="row 4"):
        assert read(queue) == [[2, 3], [5]]
    assert len(queue.skipped) == 1
    assert f"to_device({device})" in queue.profile()


def test_send_starts_it_and_nothing_before_does():
    called = threading.Event()
    queue = numbers(3).map(lambda row: called.set() or row).to_device()
    queue.stop()
    queue.resume()
    queue.stop()
    assert not called.wait(0.05)
    queue.send()
    assert called.wait(30)
    queue.send()
    assert read(queue) == [0, 1, 2]


def test_stop_and_resume(device):
    queue = numbers(20).to_device(device, depth=3)
    seen = read([next(queue)])
    queue.stop()
    with pytest.raises(rt.Error, match="stopped.*resume"):
        for batch in queue:
            seen += read([batch])
    assert len(seen) <= 4
    queue.resume()
    assert seen + read(queue) == list(range(20))


def test_a_reader_waits_for_the_thread_that_stopped_it(device):
    queue, seen = numbers(20).to_device(device), []
    queue.send()
    queue.stop()
    reader = threading.Thread(target=lambda: seen.extend(read(queue)))
    reader.start()
    reader.join(0.1)
    assert reader.is_alive() and len(seen) <= 2
    queue.resume()
    reader.join(30)
    assert seen == list(range(20))


def test_threads_share_a_queue(device):
    queue, seen = numbers(200).map(dict).to_device(device), []
    readers = [threading.Thread(target=lambda: seen.extend(read(queue))) for _ in range(3)]
    for step in (threading.Thread.start, threading.Thread.join):
        for reader in readers:
            step(reader)
    assert sorted(seen) == list(range(200))


def test_data_info(device):
    queue = numbers(5).batch(3).to_device(device, epochs=2)
    with pytest.raises(rt.Error, match="call send"):
        queue.data_info()
    queue.send()
    assert queue.data_info() == {"x": ("int64", (3,))}
    assert [queue.data_info()["x"][1] for _ in queue] == [(2,), (3,), (2,), (2,)]


@pytest.mark.parametrize("epochs", [1, None, 10**9])
def test_data_info_of_nothing(epochs):
    queue = numbers(0).to_device(epochs=epochs)
    queue.send()
    with pytest.raises(ValueError, match="no rows"):
        queue.data_info()


@pytest.mark.parametrize("call", [next, rt.DeviceQueue.data_info])
def test_an_error_takes_its_batchs_place(device, call):
    queue = numbers(20).map(lambda x: 1 // (9 - int(x)), "x").batch(2).to_device(device, depth=8)
    assert len([next(queue) for _ in range(4)]) == 4
    for again in (call, next, rt.DeviceQueue.data_info, rt.DeviceQueue.send):
        with pytest.raises(ZeroDivisionError) as caught:
            again(queue)
        assert_mentions(caught.value, "map")


def test_a_failed_queue_is_collected():
    queue = numbers(3).map(lambda row: 1 // 0).to_device()
    with pytest.raises(ZeroDivisionError):
        (lambda held: next(held))(queue)
    queue = weakref.ref(queue)
    gc.collect()
    assert queue() is None


def test_text_is_refused_by_name(device):
    ds = rt.from_numpy({"x": np.arange(2), "title": np.array(["a", "b"])})
    with pytest.raises(TypeError, match="column 'title' holds str.*project"):
        ds.to_device(device)
    assert read(ds.project("x").to_device(device)) == [0, 1]
    queue = from_values(1, b"two").to_device(device)
    assert read([next(queue)]) == [1]
    with pytest.raises(TypeError, match="column 'x' holds bytes"):
        next(queue)


@pytest.mark.parametrize(
    "options",
    [{"device": name} for name in ("gpu", "cuda:", "cuda:-1", "cuda:1x", "cuda:" + "9" * 20, 0)]
    + [{"depth": 0}, {"depth": 1.5}, {"epochs": -1}],
    ids=str,
)
def test_bad_arguments(options):
    with pytest.raises(BAD_ARGUMENT) as caught:
        numbers(3).to_device(**options)
    assert_mentions(caught.value, *options, *options.values())


def test_close_ends_a_wait(device):
    queue = endless_numbers().filter(lambda row: False).to_device(device)
    threading.Timer(0.05, queue.close).start()
    for call in (next, next, rt.DeviceQueue.send, rt.DeviceQueue.data_info):
        with pytest.raises(rt.Error, match="closed"):
            call(queue)


def test_numpy_takes_an_array_without_a_copy():
    source = np.zeros((6, 3), np.int8)
    for batch in rt.from_numpy({"x": source}).cache().to_device(epochs=2):
        array = batch["x"]
        view = np.from_dlpack(array)
        assert view.ctypes.data == np.asarray(array).ctypes.data == address_of(array)
        assert view.ctypes.data % 64 == 0
        copies = [np.from_dlpack(array, copy=True), np.array(array), np.asarray(array, float)]
        view += 1
        assert not np.any(copies)
    assert not source.any()


def test_what_dlpack_refuses(driver):
    host, gpu = (next(numbers(1).to_device(name))["x"] for name in ("cpu", "cuda:1"))
    assert (gpu.device, gpu.__dlpack_device__()) == ("cuda:1", (2, 1))
    for array, stream in [(host, 1), (gpu, 0), (gpu, -2)]:
        with pytest.raises(ValueError, match=f"stream={stream}"):
            array.__dlpack__(stream=stream)
    for options in [{"dl_device": (2, 0)}, {"copy": True}, {"dl_device": (1, 0), "copy": False}]:
        with pytest.raises(BufferError, match="cuda:1"):
            gpu.__dlpack__(**options)
    with pytest.raises(TypeError, match="cuda:1"):
        np.asarray(gpu)


@pytest.mark.parametrize("named", ["its own", 1, None, -1])
def test_the_stream_handshake(driver, named):
    stream = driver.FakeCudaNewStream(0) if named == "its own" else 1
    driver.FakeCudaHold(COPIES, True)
    queue, seen = numbers(4).batch(4).to_device("cuda"), np.zeros(4, np.int64)
    array = next(queue)["x"]
    address = address_of(array, stream=stream if named == "its own" else named)
    driver.FakeCudaLaunchRead(stream, address, seen.ctypes.data, seen.nbytes)
    if named == -1:
        driver.FakeCudaFinish(stream)
    time.sleep(0.02)
    driver.FakeCudaHold(COPIES, False)
    driver.FakeCudaFinish(stream)
    assert (seen.tolist() == [0, 1, 2, 3]) == (named != -1)


def test_memory_is_bounded_and_returned(driver):
    gc.collect()
    before = driver.FakeCudaCount()
    ds = rt.from_numpy({"x": np.random.default_rng(0).integers(0, 256, (2, 5_000_001), np.uint8)})
    with ds.to_device("cuda", epochs=6) as queue:
        for batch, expected in zip(on_host(queue), ds.iter_dicts(6), strict=True):
            assert np.array_equal(batch["x"], expected["x"])
        during = driver.FakeCudaCount()
    assert during.allocations - before.allocations <= 5
    assert during.pinned_bytes - before.pinned_bytes <= 32 << 20
    assert during.synchronizations == before.synchronizations
    after = driver.FakeCudaCount()
    for held in ("device_bytes", "pinned_bytes", "handles"):
        assert getattr(after, held) == getattr(before, held)


def test_a_capsule_holds_its_memory_until_it_is_dropped(driver):
    gc.collect()
    before = driver.FakeCudaCount().device_bytes
    for version in (None, (1, 3)):
        capsule = next(numbers(1).to_device("cuda"))["x"].__dlpack__(max_version=version)
        assert ("versioned" in repr(capsule)) == (version is not None)
        assert driver.FakeCudaCount().device_bytes > before
        del capsule
        assert driver.FakeCudaCount().device_bytes == before


def test_failures_of_the_gpu(driver):
    with pytest.raises(ValueError, match="cuda:2: there is no such GPU.*sees 2"):
        numbers(3).to_device("cuda:2")
    driver.FakeCudaLimit(0, False)
    with pytest.raises(MemoryError, match="column 'x'.*out of memory.*smaller"):
        next(numbers(3).to_device("cuda"))
    driver.FakeCudaLimit(2**62, True)
    with pytest.raises(rt.Error, match="cuMemcpyHtoDAsync.*719"):
        next(numbers(3).to_device("cuda"))


@pytest.mark.parametrize("gpu", [0, 1])
def test_cuda_is_the_current_gpu(driver, gpu):
    handle, context = ctypes.c_int(), ctypes.c_void_p()
    driver.cuDeviceGet(ctypes.byref(handle), gpu)
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), handle)
    driver.cuCtxSetCurrent(context)  # As cudaSetDevice does.
    queue = numbers(3).to_device("cuda")
    driver.cuCtxSetCurrent(None)
    queue.load_state_dict(queue.state_dict())
    assert next(queue)["x"].__dlpack_device__() == (2, gpu)
    assert next(numbers(3).to_device("cuda"))["x"].__dlpack_device__() == (2, 0)


def test_cuda_is_the_gpu_that_torch_has_chosen(driver, monkeypatch):
    cuda = types.SimpleNamespace(is_initialized=lambda: True, current_device=lambda: 1)
    monkeypatch.setitem(sys.modules, "torch.cuda", cuda)
    assert next(numbers(3).to_device("cuda"))["x"].__dlpack_device__() == (2, 1)


@pytest.mark.skipif(ctypes.util.find_library("cuda") is not None, reason="there is a driver")
def test_without_a_driver():
    _, err = finish_script(start_script("numbers(3).to_device('cuda:0')"), status=1)
    assert_mentions(err, "rowtree.Error: cannot use cuda:0", "no NVIDIA driver", "libcuda.so.1")


def test_a_driver_that_cannot_fence_is_waited_for(tmp_path, monkeypatch):
    build_driver(tmp_path, "-DFAKE_CUDA_BEFORE_12_5")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path), prepend=":")
    script = """
    import ctypes
    fake, pointer = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p
    sys.path.append(sys.argv[1])
    from device_data import address_of

    seen = np.zeros((20, 1), np.int64)
    for row, batch in zip(seen, numbers(20).to_device("cuda")):
        for _ in range(5):
            address = pointer(address_of(batch["x"]))
            fake.FakeCudaLaunchRead(pointer(1), address, pointer(row.ctypes.data), pointer(8))
    fake.FakeCudaFinish(pointer(1))
    print(*seen.flat)
    """
    assert run_script(script, SUPPORT).split() == [str(x) for x in range(20)]


def test_ctrl_c_fork_and_exit(device, driver_path, monkeypatch):
    monkeypatch.setenv("LD_LIBRARY_PATH", str(driver_path.parent), prepend=":")
    script = """
    import signal, threading, warnings
    warnings.simplefilter("ignore", DeprecationWarning)  # Of a fork with threads.
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    gate = threading.Event()
    queue = numbers(9).map(lambda row: gate.wait() and row).to_device(sys.argv[1], epochs=None)
    try:
        signal.setitimer(signal.ITIMER_REAL, 0.1)
        next(queue)
    except KeyboardInterrupt:
        gate.set()
    kept = next(queue)
    if os.fork() == 0:
        for call in (next, rt.DeviceQueue.stop, rt.DeviceQueue.data_info):
            try:
                call(queue)
            except rt.Error as error:
                print("fork" in str(error))
        del queue, kept
        sys.exit(len(list(numbers(7).to_device())))
    print(os.waitstatus_to_exitcode(os.wait()[1]))
    print(*(np.from_dlpack(batch["x"], device="cpu") for batch in (kept, next(queue))))
    threading.Thread(target=lambda: all(queue), daemon=True).start()
    """
    assert finish_script(start_script(script, device)) == ("True\n" * 3 + "7\n0 1\n", "")


def test_times_are_signed():
    (batch,) = rt.from_numpy({"x": np.array([-1], "datetime64[D]")}).batch(1).to_device()
    assert np.from_dlpack(batch["x"]).tolist() == [-1]
