"""Writes the folder of a new format. Run it once, as `python -m saved.write` from `tests`."""

import json
from pathlib import Path

from results import every_result, face, rows

import riata
from riata._saving.schema import FORMAT

if __name__ == "__main__":
    folder, lines = Path(__file__).with_name(f"format-{FORMAT}"), []
    folder.mkdir()
    for name, result in every_result().items():
        riata.save(result, folder / f"{name}.riata")
        lines.append(f"{json.dumps(name)}: {json.dumps(face(result, rows(9)))}")
    (folder / "faces.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
