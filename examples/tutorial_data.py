"""Writes the tutorial's made-up data into the working folder: patients.csv, new.csv and photos/."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image, ImageDraw

rng = np.random.default_rng(0)

table = pd.DataFrame(
    {
        "id": [f"P{i:03}" for i in range(400)],
        "hospital": np.repeat(["Northgate", "Southbank", "Westmoor", "Eastfield"], 100),
        "age": rng.integers(30, 80, 400),
        "pain": rng.choice(["typical", "atypical", "silent", None], 400),
        "cholesterol": rng.normal(240, 40, 400).round(),
        "smokes": rng.choice(["yes", "no"], 400),
    }
)
risk = (table.age - 60) / 10 + 2 * (table.pain == "silent") + (table.smokes == "yes")
table["ill"] = (risk + rng.logistic(0, 0.5, 400) > 0).astype("Int64")
table.loc[table.hospital == "Westmoor", "cholesterol"] = None
table.loc[table.hospital == "Eastfield", "ill"] = None
table.to_csv("patients.csv", index=False)
table.tail(5).drop(columns="ill").to_csv("new.csv", index=False)

for camera, paper, ink in [("day", "white", "navy"), ("night", "black", "gold")]:
    for shape in ["ellipse", "rectangle"]:
        folder = Path("photos", camera, shape)
        folder.mkdir(parents=True, exist_ok=True)
        for i in range(30):
            image = Image.new("RGB", (16, 16), paper)
            box = [*rng.integers(0, 5, 2), *rng.integers(11, 16, 2)]
            getattr(ImageDraw.Draw(image), shape)(box, fill=ink)
            image.save(folder / f"{i}.png")
