import json

import numpy as np

from faceage_gui.core.ppls.pose_sampling import build_paper_sampling
from faceage_gui.evaluation.pose.figures import write_figures
from faceage_gui.evaluation.pose.heads import reconstruct_sample_views, run_head_experiment
from faceage_gui.evaluation.pose.subjects import list_subject_factories
from faceage_gui.evaluation.pose.trials import sample_cube_poses, sample_near_poses
from faceage_gui.io.images import read_photo


def index_rows_by_system(output, experiment_name):
    return {(row["system"], row["poses"]): row for row in json.loads(output.stdout)[experiment_name]}


def test_sampled_poses_are_deterministic_bounded_and_disjoint_from_training():
    for factory in (sample_near_poses, sample_cube_poses):
        poses = factory()
        assert poses.shape == (804, 3)
        assert (poses == factory()).all()
        assert np.abs(poses).max() <= 50
        assert not set(map(tuple, poses)) & set(map(tuple, build_paper_sampling().angles))


def test_sphere_experiment_matches_paper_and_outperforms_lpcmap(faceage):
    rows = index_rows_by_system(faceage("evaluate", "pose", "--poses", 60, "--json"), "sphere")
    assert rows["paper, occlusion", "near"]["pose_deg"] < 0.8
    assert rows["paper, occlusion", "near"]["shape_px"] < 1.0
    assert rows["one-shot, pairwise K, 6 components, exact points", "training"]["shape_px"] < 0.05
    for measure in ("pose_deg", "shape_px"):
        default, paper, single = (rows[f"{s}, occlusion", "cube"][measure] for s in ("default", "paper", "LPCMAP"))
        assert default < paper < single


def test_head_experiment_on_scan_ranks_systems_and_writes_figures(shared_data, tmp_path):
    (factory,) = list_subject_factories(shared_data, 1)
    results = run_head_experiment([factory], 40)
    near = {row["system"]: row for row in results.rows if row["poses"] == "near"}
    assert near["default"]["similarity"] > near["paper"]["similarity"] > 0.93 > near["LPCMAP"]["similarity"]
    assert near["default"]["pose_deg"] < near["paper"]["pose_deg"] < near["LPCMAP"]["pose_deg"]
    write_figures(results, reconstruct_sample_views(factory(), {}), tmp_path)
    figures = [read_photo(path).image for path in tmp_path.glob("figure*.png")]
    assert len(figures) == 4
    assert all(figure.std() > 10 for figure in figures)
