"""Synthetic cohorts with known ageing trajectories."""

import numpy as np

from faceage_gui.core.ageing.shape.cohort import Cohort
from support.faces import load_sample_image

AGES = (2, 6, 10, 20, 30)


def create_cohort(subject_count=24, noise_std=0.05, dimension_count=12, seed=0):
    """Axis 0 is age. Axis 1 separates two groups, which age in opposite directions along axis 2."""
    rng = np.random.default_rng(seed)
    subject_ids, ages = np.repeat(np.arange(subject_count), len(AGES)), np.tile(AGES, subject_count).astype(float)
    group_signs = np.where(subject_ids % 2, 1.0, -1.0)
    parameters = 0.5 * rng.standard_normal((subject_count, dimension_count))[
        subject_ids
    ] + noise_std * rng.standard_normal((len(subject_ids), dimension_count))
    parameters[:, 0] += 0.2 * ages
    parameters[:, 1] += 3 * group_signs
    parameters[:, 2] += 0.15 * ages * group_signs
    return Cohort(parameters, ages, subject_ids)


def write_manifest(directory, extra_rows=""):
    """Write three subjects at ages 6 and 11, as increasingly stretched copies of the sample."""
    rows = ["file,subject,age"]
    for index in range(6):
        load_sample_image().resize((300, 315 + 8 * index)).save(directory / f"{index}.png")
        rows.append(f"{index}.png,{index % 3},{6 + 5 * (index // 3)}")
    (directory / "people.csv").write_text("\n".join(rows) + "\n" + extra_rows)
    return directory / "people.csv"
