"""Small random data sets for tests of whole runs."""

import textwrap

import numpy as np
from PIL import Image


def vectors(subjects=12, each=4, enrolled=1, trained=0, size=16, noise=1.2, seed=0):
    """Columns in memory; the first `trained` subjects are for training."""
    random = np.random.default_rng(seed)
    subject = np.repeat(np.arange(subjects), each)
    embedding = random.normal(size=(subjects, size))[subject] + noise * random.normal(
        size=(len(subject), size)
    )
    role = np.where(np.arange(len(subject)) % each < enrolled, "gallery", "probe").astype(object)
    role[subject < trained] = "train"
    return {
        "subject": [f"s{number:05}" for number in subject],
        "embedding": embedding.astype(np.float32),
        "role": list(role),
    }


def images(side=16, **options):
    columns = vectors(size=side * side, **options)
    pixels = np.clip(128 + 25 * columns.pop("embedding"), 0, 255).astype(np.uint8)
    return columns | {"image": pixels.reshape(-1, side, side)}


def write_set(folder, columns):
    """The images as folder/subject/N.png, and the path of their manifest."""
    lines = ["subject,image,role"]
    for number, (subject, image, role) in enumerate(
        zip(columns["subject"], columns["image"], columns["role"], strict=True)
    ):
        (folder / subject).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / subject / f"{number}.png")
        lines.append(f"{subject},{subject}/{number}.png,{role}")
    (folder / "list.csv").write_text("\n".join(lines))
    return folder / "list.csv"


def write_plugin(path, source):
    path.write_text("import numpy as np\nimport biofw\n" + textwrap.dedent(source))
    return path


def score_matrix(result, index=0):
    """Probes x templates in the index's order, higher being more alike."""
    entry = result.run.entries[index]
    matrix = np.full((len(entry.tally.index.probes), len(entry.tally.index.templates)), np.nan)
    matrix[entry.scores.probe, entry.scores.template] = entry.scores.score
    return matrix


def figures(result):
    """All of a result that does not depend on the clock."""
    systems = [
        {key: value for key, value in one.items() if key != "cost"} for one in result.document["systems"]
    ]
    return systems, result.comparisons, result.document["robustness"], result.document["protocols"]
