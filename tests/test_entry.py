import sys

from tm import entry


def test_on_windows_it_points_to_wsl(monkeypatch, capsys):
    monkeypatch.setattr(sys, "platform", "win32")  # There is no Windows to run on.
    assert entry.main() == 3
    assert "WSL 2" in capsys.readouterr().err
