import re
from contextlib import contextmanager

import pytest

from biofw import InputError
from biofw.runs.run_folder import load_run
from biofw.runs.score_export import export_scores
from tests.scorefiles import synthetic

resource = pytest.importorskip("resource")


@contextmanager
def files_of_at_most(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def test_a_report_that_does_not_fit_names_the_users_folder_and_leaves_nothing(tmp_path):
    result = synthetic.result()
    size = (result.save(tmp_path / "whole") / "report.html").stat().st_size
    for write in (result.save, result.export):
        out = tmp_path / write.__name__
        with pytest.raises(InputError, match=re.escape(f" in {out}: ")), files_of_at_most(size - 100):
            write(out)
    assert not list(tmp_path.rglob(".incomplete-*"))


def test_scores_that_do_not_fit_leave_nothing(tmp_path, request):
    run = load_run(request.path.parent / "format-1")
    with pytest.raises(InputError, match="Cannot write"), files_of_at_most(100):
        export_scores(run, tmp_path)
    assert not list(tmp_path.iterdir())
