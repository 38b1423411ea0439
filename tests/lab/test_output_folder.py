import pytest

from rsic_core import InputError
from rsic_lab.output_folder import claimed


def test_someones_files_are_in_the_way_only_if_they_would_be_overwritten(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with claimed(tmp_path, ["metrics.json"]):
        pass
    for writes, message in ((["report.html"], r"already holds report\.html"), (["*"], "not an empty folder")):
        with pytest.raises(InputError, match=message), claimed(tmp_path, writes):
            pass
    assert [path.name for path in tmp_path.iterdir()] == ["report.html"]


def test_one_job_holds_a_folder_at_a_time(tmp_path):
    with claimed(tmp_path):
        for _ in range(2):
            with pytest.raises(InputError, match="Another command"), claimed(tmp_path):
                pass


def test_only_the_same_run_continues(tmp_path):
    for _ in range(2):
        with claimed(tmp_path, run={"seed": 0}):
            (tmp_path / "weights").touch()
    with pytest.raises(InputError, match=r"other settings \(seed\)"), claimed(tmp_path, run={"seed": 1}):
        pass
