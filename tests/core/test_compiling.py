import pytest
import torch

from causalbert.core.training.compiling import can_compile_for


@pytest.mark.parametrize(("capability", "too_old"), [((6, 1), True), ((9, 0), False)])
def test_a_machine_that_cannot_compile_hears_what_it_lacks(capability, too_old, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    assert not can_compile_for(torch.device("cuda"))
    said = capsys.readouterr().err
    assert "apt install gcc" in said
    assert ("compute capability 7" in said) == too_old
