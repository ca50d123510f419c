"""The handbook example gives the figures that the chapter prints."""

from dataclasses import replace

import numpy as np
import pytest

from examples.handbook.__main__ import main
from examples.handbook.chapter import TRAINING_EPISODES, Chapter
from examples.handbook.scores import effect_map, miss
from examples.handbook.toy import nearness, truth


@pytest.fixture(scope="module")
def chapter():
    return Chapter.draw()


def test_contact_is_as_rare_as_in_the_chapter(chapter):
    near = nearness(chapter.episodes.transitions().starts)
    assert ((near > 0.1).sum(), len(near)) == (64, 12_000)


def test_the_ridge_models_give_the_chapters_figures(chapter):
    naive, contact = map(chapter.examine, chapter.ridge_models().values())
    assert f"{naive.one_step:.4f} {contact.one_step:.4f}" == "0.0186 0.0183"
    assert f"{naive.rollout:.4f} {contact.rollout:.4f}" == "0.0452 0.0480"
    predicted, replayed = contact.push.predicted, contact.push.replayed
    assert f"{miss(predicted):.4f} {miss(replayed):.3f}" == "0.4156 0.289"
    assert predicted[-1, :2].round(3).tolist() == [0.265, 0.154]
    assert replayed[-1, :2].round(3).tolist() == [0.400, 0.191]


def test_our_model_finds_the_switch_and_every_picture_is_drawn(chapter, tmp_path):
    fewer = replace(
        chapter,
        episodes=chapter.episodes[: TRAINING_EPISODES + 1],
        candidates=chapter.candidates[:20],
    )
    results, missed = main(fewer, tmp_path)
    ours = results["unmodeled"]
    assert ours.rollout < results["naive ridge"].rollout / 2
    assert np.mean(np.abs(ours.effects[1] - effect_map(truth)[1]).max(axis=1) < 0.005) > 0.9
    assert missed < 0.02
    assert [png.read_bytes()[1:4] for png in tmp_path.glob("*.png")] == [b"PNG"] * 5
