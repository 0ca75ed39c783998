"""Small files as their owners hold them, each with the command that its owner types."""

import json
import shlex
from pathlib import Path

import pytest

from biofw import InputError
from biofw.cli import app

CASES = Path(__file__).with_name("cases")

# The option that the message must offer, if the file has several readings; the trials; and the EER.
EXPECTED = {
    "deepface-results": ("", 2, 2, 0.25),
    "embeddings-csv": ("", 2, 2, 0),
    "file-x-names-ignored": ("", 2, 2, 0.25),
    "genuine-impostor-columns": ("", 2, 2, 0.25),
    "identity-list-no-header": ("--columns image,subject", 2, 2, 0),
    "identity-list-read-as-lfw": ("--columns image,_,subject", 2, 2, 0),
    "impostor-histogram": ("--format pyeer_histogram", 5, 80, 1 / 19),
    "kaldi-model-first": ("--columns gallery,probe,score", 3, 6, 1 / 3),
    "kaldi-scores-and-trials": ("", 2, 2, 0.25),
    "landmark-list-no-header": ("--format landmarks --pattern '{subject}/**'", 2, 2, 0),
    "landmark-names-joined": ("", 2, 2, 0),
    "manifest-without-role": ("", 2, 2, 0),
    "name-score-label": ("", 2, 2, 0.25),
    "pairs-file-x-decision": ("--columns decision=label", 2, 2, 0),
    "pairs-label-path-path": ("", 2, 2, 0),
    "pairs-match-mismatch-files": ("", 2, 2, 0),
    "pairs-path-path-label": ("", 2, 2, 0),
    "pairs-two-lines-each": ("", 2, 2, 0),
    "precomputed-needs-images": ("", 2, 2, 0),
    "score-grid-last-column": ("--format score_grid", 6, 6, 1 / 6),
    "score-matrix-csv": ("", 3, 6, 1 / 6),
    "score-matrix-mat": ("--format matrix", 3, 6, 1 / 6),
    "score-row-decimals": ("", 2, 2, 0.25),
    "score-vectors-npy": ("", 2, 2, 0.25),
    "spoof-third-label": ("", 2, 2, 0.25),
}
ALSO = {
    "file-x-names-ignored": lambda system: system["counts"]["subjects"] == 2,
    "kaldi-model-first": lambda system: system["metrics"]["rank1"]["value"] == pytest.approx(1 / 3),
    "score-matrix-csv": lambda system: system["metrics"]["rank1"]["value"] == pytest.approx(2 / 3),
    "spoof-third-label": lambda system: system["counts"]["attack"] == 2,
}


@pytest.mark.parametrize("case", sorted(path.name for path in CASES.iterdir()))
def test_a_case_gives_its_answer_or_the_option_that_does(case, tmp_path, monkeypatch, capsys):
    option, genuine, impostor, eer = EXPECTED[case]
    monkeypatch.chdir(CASES / case)
    words = [*shlex.split(Path("cmd.txt").read_text())[1:], "--json", "--out", str(tmp_path / "run")]
    if option:
        with pytest.raises(InputError) as stopped:
            app(words, standalone_mode=False)
        assert option in str(stopped.value)
    app(words + shlex.split(option), standalone_mode=False)
    (system,) = json.loads(capsys.readouterr().out)["systems"]
    assert (system["counts"]["genuine"], system["counts"]["impostor"]) == (genuine, impostor)
    assert system["metrics"]["eer"]["value"] == pytest.approx(eer)
    assert ALSO.get(case, bool)(system)
