"""`levada.torch.Loader`, and tensors as elements."""

import io

import numpy
import pytest

import levada

torch = pytest.importorskip("torch")
Loader = levada.torch.Loader


def numbers(loader):
    return [number for batch in loader for number in batch["n"].tolist()]


def shuffled():
    return Loader(levada.range(20).permute(seed=1).map(lambda n: {"n": n}).batch(4))


def test_tensors_share_a_batchs_memory():
    batch = levada.Batch({"x": numpy.ones((2, 3), "float32"), "t": [[1], [2, 3]], "s": ["a", "b"]})
    (tensors,) = Loader(levada.from_([batch]))
    assert tensors["x"].data_ptr() == numpy.asarray(batch["x"]).ctypes.data
    assert tensors["t"].values().data_ptr() == numpy.asarray(batch["t"].values).ctypes.data
    assert [each.tolist() for each in tensors["t"].unbind()] == [[1], [2, 3]]
    assert tensors["s"] == ["a", "b"]


@pytest.mark.parametrize("values", [[1, None], [[1], None], [[1, None]]])
def test_a_null_is_no_zero(values):
    with pytest.raises(levada.UsageError, match="fill_null"):
        list(Loader(levada.from_([levada.Batch({"x": values})])))


def test_a_map_style_data_set_works_as_it_is():
    pairs = torch.utils.data.TensorDataset(torch.arange(12.0).reshape(6, 2), torch.arange(6))
    dicts = torch.utils.data.StackDataset(x=pairs.tensors[0].bfloat16(), y=pairs.tensors[1])
    for dataset in (pairs, dicts):
        loader = Loader(levada.from_(dataset, parallel=2).map(lambda each: each).batch(4))
        assert len(loader) == 2
        torch.testing.assert_close(list(loader), list(torch.utils.data.DataLoader(dataset, 4)))


def test_the_length_is_unknown_after_a_filter():
    with pytest.raises(TypeError):
        len(Loader(levada.range(3).filter(bool)))


def test_each_loop_is_the_next_epoch_unless_one_is_set():
    loader = shuffled()
    epochs = [numbers(loader) for _ in range(3)]
    assert len({tuple(each) for each in epochs}) == 3
    loader.set_epoch(1)
    assert numbers(loader) == epochs[1]
    assert numbers(loader) == epochs[2]


@pytest.mark.parametrize("sets_epoch", [False, True])
def test_a_state_resumes_after_any_batch_and_between_epochs(sets_epoch):
    loader, states, batches = shuffled(), [], []
    states.append((0, loader.state_dict()))
    for _ in range(2):
        for batch in loader:
            batches.append(batch["n"].tolist())
            states.append((len(batches), loader.state_dict()))
        states.append((len(batches), loader.state_dict()))
    for done, state in states:
        torch.save(state, file := io.BytesIO())
        resumed, rest = shuffled(), []
        resumed.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
        assert resumed.state_dict() == state
        for epoch in range(state["epoch"] if sets_epoch else resumed.epoch, 2):
            if sets_epoch:
                resumed.set_epoch(epoch)
            rest += [batch["n"].tolist() for batch in resumed]
        assert rest == batches[done:]


def test_another_loaders_state_is_refused_when_it_is_loaded():
    other = Loader(levada.range(3))
    next(iter(other))
    for state in (other.state_dict(), {}, {**other.state_dict(), "levada_loader": 2}):
        with pytest.raises(levada.CheckpointError):
            shuffled().load_state_dict(state)


def test_a_data_loaders_forked_workers_run_chains():
    class Share(torch.utils.data.IterableDataset):
        def __iter__(self):
            return iter(levada.range(6).map(abs).shard(torch.utils.data.get_worker_info().id, 2))

    assert list(levada.range(2)) == [0, 1]
    assert list(
        torch.utils.data.DataLoader(Share(), None, num_workers=2, multiprocessing_context="fork")
    ) == list(range(6))


def test_to_device_gives_cuda_tensors_or_says_why_not():
    try:
        (batch,) = Loader(levada.from_([{"x": 1.5, "t": [1, 2]}]).batch(1).to_device())
    except levada.DeviceError as failure:
        assert "CUDA" in str(failure)
        pytest.skip(str(failure))
    assert batch["x"].is_cuda and batch["x"].tolist() == [1.5]
    assert batch["t"].values().tolist() == [1, 2]


def test_a_drain_does_not_end_the_epoch():
    reader = levada.range(10**5).map(lambda n: {"n": n}).batch(1)
    loader, resumed = Loader(reader), Loader(reader)
    for count, _ in enumerate(loader, 1):
        loader.stream.drain()
    resumed.load_state_dict(loader.state_dict())
    assert (resumed.epoch, next(iter(resumed))["n"].tolist()) == (0, [count])
